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
    offset = torch.linspace(-1, 1, symbols, dtype=loc.dtype, device=loc.device) - loc[..., None]
    half = 1 / (symbols - 1)
    # log(sigmoid(high) - sigmoid(low)), in a form that holds far out in either tail.
    tails = logsigmoid(sharpness * (offset + half)) + logsigmoid(sharpness * (half - offset))
    return tails + (-(-2 * half * sharpness).expm1()).log()


def logistic_head(output: Tensor, xt: Tensor, symbols: int) -> Tensor:
    """Logits from a network's outputs [..., 4]: a shift from x_t, a log scale, and a bonus for each end level.

    Real levels pile up at the ends, in a black background or a blown highlight, which no logistic can follow.
    """
    level = torch.where(xt < symbols, 2 * xt / (symbols - 1) - 1, 0)
    logits = logistic_logits((level + output[..., 0]).tanh(), output[..., 1].clamp(-10, 10), symbols)
    ends = torch.tensor([0, symbols - 1], device=xt.device)
    return logits.index_add(-1, ends, 4 * output[..., 2:])
