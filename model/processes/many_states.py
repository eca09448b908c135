"""The two draws of a dense process's reverse step, in as few passes over [tokens, states] as can be."""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from unnoise.model.logistic import Logistic
from unnoise.model.probability import draw
from unnoise.model.run import Flags, Floats, Ints
from unnoise.model.sampling.noise import renewed

BLOCK = 16
LEAST_TOTAL = 1e-20
PIECE_LOGITS = 2**19
PROPOSALS = 5
_ONES = torch.ones(BLOCK)


def suits(symbols: int, states: int) -> bool:
    return symbols == states and states % BLOCK == 0 and 4 <= states // BLOCK <= 256


class Step:
    """The tables for one step from t to s."""

    def __init__(self, qbar_s: Tensor, step: Tensor, qbar_t: Tensor) -> None:
        self._leaving, self._arriving, self._evidence = qbar_s, step.T.contiguous(), qbar_t
        self._leaving_peaks, self._evidence_peaks = qbar_s.amax(1).numpy(), qbar_t.amax(0).numpy()
        self._arrived = _running_sums(self._arriving)

    @cached_property
    def _log2_evidence(self) -> Tensor:
        """log2 Qbar_t[a, x], by x."""
        return self._evidence.log2().float().T.contiguous()

    def origins(self, logits: Tensor, xt: Ints, u: Floats) -> tuple[Ints, Flags]:
        """x_0 in proportion to w[x_0] Qbar_t[x_0, x_t], and whether float32 could hold those weights.

        Each weight keeps its relative precision however small it is. They are summed in blocks: one float64 uniform
        picks a block, and another picks within it.
        """
        size, blocks = PIECE_LOGITS // logits.shape[1], logits.shape[1] // BLOCK
        scratch, chosen = torch.empty(min(size, len(xt)), logits.shape[1]), np.empty((len(xt), BLOCK), np.float32)
        block, total = np.empty_like(xt), np.empty_like(u)
        for start in range(0, len(xt), size):
            x = torch.from_numpy(xt[(some := slice(start, start + size))])
            evidence = torch.index_select(self._log2_evidence, 0, x, out=scratch[: len(x)])
            weights = evidence.add_(logits[some], alpha=1 / math.log(2)).exp2_().view(-1, BLOCK)
            sums = _running_sums((weights @ _ONES).view(-1, blocks))
            block[some], total[some] = np.minimum(_draw_each(sums, u[some]), blocks - 1), sums[:, -1]
            weights.numpy().take(np.arange(0, len(weights), blocks) + block[some], 0, chosen[some], "clip")
        member = _draw_each(_running_sums(torch.from_numpy(chosen)), renewed(u))
        return block * BLOCK + member, (total > LEAST_TOTAL) & (total < math.inf)

    def proposed_origins(self, w: Logistic, places: Ints, xt: Ints, u: Floats) -> tuple[Ints, Flags]:
        """The same draw with no logits, and whether it was made: most tokens accept one of a few proposals from w."""
        x0, left, evidence = np.full_like(xt, -1), np.arange(len(xt)), self._evidence.numpy()
        for _ in range(PROPOSALS):
            proposed, u = w.draw(places[left], u), renewed(u)
            is_taken = u * self._evidence_peaks[xt] < evidence.take(proposed * len(evidence) + xt)
            x0[left] = np.where(is_taken, proposed, -1)
            if not len(refused := np.flatnonzero(~is_taken)):
                break
            left, xt, u = left[refused], xt[refused], renewed(u[refused])
        return x0, x0 >= 0

    def bridge(self, x0: Ints, xt: Ints, u: Floats) -> Ints:
        """x_s from the posterior. Most tokens accept a proposal from Q_{s,t}[:, x_t], which needs no row of weights."""
        xs, left, states = np.empty_like(xt), np.arange(len(xt)), len(self._leaving_peaks)
        for _ in range(PROPOSALS):
            xs[left] = proposed = _search(self._arrived, xt, u)
            u = renewed(u)
            refused = np.flatnonzero(u * self._leaving_peaks[x0] >= self._leaving.numpy().take(x0 * states + proposed))
            if not len(refused):
                return xs
            left, x0, xt, u = left[refused], x0[refused], xt[refused], renewed(u[refused])
        for start in range(0, len(left), size := PIECE_LOGITS // 8 // states):
            a, x, v = (torch.from_numpy(part[start : start + size]) for part in (x0, xt, u))
            xs[left[start : start + size]] = draw(
                self._leaving.index_select(0, a) * self._arriving.index_select(0, x), v
            )
        return xs


def _running_sums(weights: Tensor) -> Floats:
    """Along each row, with the last repeated up to a power of two, which is at least 16."""
    spare = max(16, 2 ** (weights.shape[1] - 1).bit_length()) - weights.shape[1]
    return (pad(weights, (0, spare)) if spare else weights).cumsum(1, dtype=torch.float64).numpy()


def _draw_each(sums: Floats, u: Floats) -> Ints:
    """A draw from every row of running sums, by counting those that it passes, eight at a time."""
    with np.errstate(invalid="ignore"):
        passed = np.bitwise_count((sums <= (u * sums[:, -1])[:, None]).view(np.uint64))
    return sum(passed.T[1:], passed[:, 0].astype(np.int64))


def _search(sums: Floats, row: Ints, u: Floats) -> Ints:
    """A draw from each named `row` of running sums, by a binary search that leaves the rows where they are."""
    flat, width = sums.ravel(), sums.shape[1]
    at = row * width
    point = u * flat[width - 1 :].take(at)
    for bit in reversed(range(width.bit_length() - 1)):
        at += (flat[2**bit - 1 :].take(at) <= point) * 2**bit
    return at & (width - 1)
