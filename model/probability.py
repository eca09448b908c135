"""Small exact operations on categorical distributions. Draws are by inverse CDF in float64, never by Gumbel noise."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from unnoise.errors import DenoiserError

PIECE_LOGITS = 2**18


def refuse_damaged(logits: Tensor) -> None:
    # The sum is the quicker test, but a symbol that is ruled out makes it infinite too.
    if not (math.isfinite(logits.sum()) or logits.amax(-1).isfinite().all()):
        raise DenoiserError("the denoiser returned NaN or infinite logits; its weights may be damaged")


def pieces(logits: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """`logits` [n, K] in float64, few enough rows at a time to stay small.

    Every draw from a denoiser's answer comes through here, at least if that is damaged.
    """
    refuse_damaged(logits)
    size = max(1, PIECE_LOGITS // logits.shape[1])
    for start in range(0, max(1, len(logits)), size):
        yield (some := slice(start, start + size)), logits[some].double()


def by_pieces(function: Callable[..., Tensor], logits: Tensor, *columns: Tensor) -> Tensor:
    """`function` of each piece of `logits`, and of the same rows of `columns` [n, ...]."""
    parts = [function(piece, *(column[some] for column in columns)) for some, piece in pieces(logits)]
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def safe_log(x: Tensor, where: Tensor | None = None) -> Tensor:
    """log x where x is positive (or `where` holds) and 0 elsewhere, with finite gradients."""
    return x.where(x > 0 if where is None else where, 1).log()


def entropy(probabilities: Tensor) -> Tensor:
    return torch.special.entr(probabilities).sum(-1)


def draw(weights: Tensor, u: Tensor) -> Tensor:
    """An index for each of the uniforms u [...] in [0, 1), from unnormalised `weights`: [..., K], or [K] for all."""
    cdf = weights.cumsum(-1)
    if not (cdf[..., -1] > 0).all():
        raise DenoiserError("the denoiser gives no probability to any symbol that is possible at some position")
    return torch.searchsorted(cdf, u[..., None] * cdf[..., -1:], right=True)[..., 0]


def move_or_stay(probabilities: Tensor, x: Tensor, u: Tensor, which: Tensor) -> Tensor:
    """For each entry of `which`, a draw from the row of `probabilities` [n, K] that it names.

    It differs from that row's x [n] just where its u is below the chance of that.
    """
    here, size = x[:, None], probabilities.shape[1]
    cdf = probabilities.scatter(-1, here, 0).cumsum(-1)
    total = cdf[:, -1] + probabilities.gather(-1, here)[:, 0]
    point, target = u * total[which], torch.zeros_like(which)
    for bit in reversed(range(size.bit_length())):  # a binary search that leaves the rows where they are
        further = (target + 2**bit).clamp(max=size)
        target = further.where(cdf.take(which * size + further - 1) <= point, target)
    return torch.where(target < size, target, x[which])
