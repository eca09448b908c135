"""The truncated discretised logistic head, for ordered symbols (Austin et al. 2021, appendix A.8)."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

LOGISTIC_OUTPUTS = 4


def logistic_logits(loc: Tensor, log_scale: Tensor, symbols: int) -> Tensor:
    """Logits [..., symbols]: the log mass that a logistic at `loc` puts in each of equal bins centred on -1..1.

    The scale is exp(log_scale - 2). The softmax renormalises, so the end bins do not collect the tails.
    """
    sharpness = (2 - log_scale[..., None]).exp()
    half = 1 / (symbols - 1)
    edges = torch.linspace(-1 - half, 1 + half, symbols + 1, dtype=loc.dtype, device=loc.device)
    edges = (edges - loc[..., None]) * sharpness
    # sigmoid(high) - sigmoid(low) = sigmoid(high) sigmoid(-low) (1 - exp(low - high)), which holds far out in either
    # tail. A bin shares its edges with its neighbours, and log sigmoid(-x) = log sigmoid(x) - x.
    below = logsigmoid(edges)
    return (below[..., :-1] - edges[..., :-1]).add_(below[..., 1:]).add_((-(-2 * half * sharpness).expm1()).log())


def logistic_head(output: Tensor, xt: Tensor, symbols: int) -> Tensor:
    """Logits from a network's outputs [..., 4]: a shift from x_t, a log scale, and a bonus for each end level.

    Real levels pile up at the ends, in a black background or a blown highlight, which no logistic can follow.
    """
    level = torch.where(xt < symbols, 2 * xt / (symbols - 1) - 1, 0)
    logits = logistic_logits((level + output[..., 0]).tanh(), output[..., 1].clamp(-10, 10), symbols)
    return logits.index_add_(-1, torch.arange(0, symbols, symbols - 1, device=xt.device), 4 * output[..., 2:])
