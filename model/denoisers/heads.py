"""The truncated discretised logistic head, for ordered symbols (Austin et al. 2021, appendix A.8)."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid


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
    """Logits from a network's two outputs [..., 2]: a shift from x_t, and a log scale."""
    level = torch.where(xt < symbols, 2 * xt / (symbols - 1) - 1, 0)
    return logistic_logits((level + output[..., 0]).tanh(), output[..., 1].clamp(-10, 10), symbols)
