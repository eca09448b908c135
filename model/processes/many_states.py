"""The two draws of a dense process's reverse step, in as few passes over [tokens, states] as can be."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unnoise.model.probability import draw
from unnoise.model.run import Flags, Floats, Ints
from unnoise.model.sampling.noise import renewed

BLOCK = 16
LEAST_TOTAL = 1e-20
PIECE_LOGITS = 2**20
PROPOSALS = 3
_ONES = torch.ones(BLOCK)


def suits(symbols: int, states: int) -> bool:
    return symbols == states and states % BLOCK == 0 and 4 <= states // BLOCK < 256


class Step(NamedTuple):
    """The tables for one step from t to s."""

    log2_evidence: Tensor
    """log2 Qbar_t[a, x], by x."""
    leaving: Tensor
    """Qbar_s[a, j], by a."""
    peaks: Floats
    """The largest of each of those rows."""
    arriving: Tensor
    """Q_{s,t}[j, x], by x."""
    arrived: Floats
    """Its running sums."""

    @classmethod
    def of(cls, qbar_s: Tensor, step: Tensor, qbar_t: Tensor) -> "Step":
        arriving, evidence = step.T.contiguous(), qbar_t.log2().float().T.contiguous()
        return cls(evidence, qbar_s, qbar_s.amax(1).numpy(), arriving, arriving.cumsum(1).numpy())

    def origins(self, logits: Tensor, xt: Ints, u: Floats) -> tuple[Ints, Flags]:
        """x_0 in proportion to w[x_0] Qbar_t[x_0, x_t], and whether float32 could hold those weights.

        Each weight keeps its relative precision however small it is. They are summed in blocks: a float64 uniform
        picks a block, and what is left of it picks within the block.
        """
        size = max(1, PIECE_LOGITS // logits.shape[1])
        scratch, pieces = torch.empty(min(size, len(xt)), logits.shape[1]), []
        for start in range(0, len(xt), size):
            x = torch.from_numpy(xt[(some := slice(start, start + size))])
            weights = torch.index_select(self.log2_evidence, 0, x, out=scratch[: len(x)])
            pieces.append(_draw(weights.add_(logits[some], alpha=1 / math.log(2)).exp2_(), u[some]))
        drawn, is_sound = map(np.concatenate, zip(*pieces, strict=True))
        return drawn, is_sound

    def bridge(self, x0: Ints, xt: Ints, u: Floats) -> Ints:
        """x_s from the posterior. Most tokens accept a proposal from Q_{s,t}[:, x_t], which needs no row of weights."""
        xs, left, states = np.empty_like(xt), np.arange(len(xt)), len(self.peaks)
        for _ in range(PROPOSALS):
            row, proposed = xt * states, np.zeros_like(xt)
            point = u * self.arrived.take(row + states - 1)
            for bit in reversed(range((states - 1).bit_length())):
                proposed += (self.arrived.take(row + np.minimum(proposed + 2**bit, states) - 1) <= point) * 2**bit
            xs[left], u = proposed, renewed(u)
            refused = np.flatnonzero(u * self.peaks[x0] >= self.leaving.numpy().take(x0 * states + proposed))
            left, x0, xt, u = left[refused], x0[refused], xt[refused], renewed(u[refused])
        for start in range(0, len(left), size := max(1, PIECE_LOGITS // 16 // states)):
            a, x, v = (torch.from_numpy(part[start : start + size]) for part in (x0, xt, u))
            xs[left[start : start + size]] = draw(self.leaving.index_select(0, a) * self.arriving.index_select(0, x), v)
        return xs


def _draw(weights: Tensor, u: Floats) -> tuple[Ints, Flags]:
    """An index from each row of `weights`, and whether it can be trusted."""
    blocks, each = weights.view(-1, BLOCK), np.arange(len(u))
    sums = _running_sums((blocks @ _ONES).view(len(u), -1))
    with np.errstate(all="ignore"):
        point = u * sums[-1]
        block = _passed(sums, point)
        inner = _running_sums(torch.from_numpy(blocks.numpy().take(each * (len(sums) - 1) + block, 0)))
        low, high = sums.take(at := block * len(u) + each), sums.take(at + len(u))
        member = _passed(inner, (point - low) / (high - low) * inner[-1])
    return block * BLOCK + member, (sums[-1] > LEAST_TOTAL) & (sums[-1] < math.inf)


def _running_sums(weights: Tensor) -> Floats:
    """[parts + 1, n] from [n, parts], starting at zero."""
    return (_triangle(weights.shape[1]) @ weights.double().T).numpy()


@cache
def _triangle(parts: int) -> Tensor:
    return torch.ones(parts + 1, parts, dtype=torch.float64).tril_(-1)


def _passed(sums: Floats, point: Floats) -> Ints:
    return (sums[1:-1] <= point).view(np.uint8).sum(0, np.uint8).astype(np.int64)
