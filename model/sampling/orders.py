"""When each token moves, and so when the denoiser must be called.

`due[sample, position]` is the next step at which a token is a candidate to move; `steps` means never again.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from unnoise.model.probability import by_pieces, draw
from unnoise.model.processes import Absorbing, Process
from unnoise.model.run import PAD, Flags, Ints
from unnoise.model.sampling.cohort import Cohort
from unnoise.model.sampling.noise import Use, uniforms


class Candidates(NamedTuple):
    """Flat arrays, sorted by sample."""

    sample: Ints
    position: Ints
    step: Ints


class ChainOrder:
    """The true reverse chain, with the jumps drawn first.

    Whatever the denoiser says, a token moves in step k with chance at most B_k. So it is made a candidate with just
    that chance, before any logits exist, and a candidate then moves with its true chance over B_k. The wait for the
    next candidacy is one exponential draw against the summed hazard -log(1 - B_k). The distribution is the chain's.
    """

    def __init__(self, process: Process, grid: Ints) -> None:
        self.process, self.grid, self.steps = process, grid, len(grid) - 1
        bound = process.move_bound(torch.from_numpy(grid[1:]), torch.from_numpy(grid[:-1]))
        # No exponential drawn from 53 bits exceeds 37, so a hazard of 64 is certainty.
        self._hazard = np.append(0, (-(-bound).log1p()).clamp(max=64).cumsum(0).numpy())

    def first_due(self, cohort: Cohort) -> Ints:
        due = np.full_like(cohort.tokens, self.steps)
        sample, position = np.nonzero(cohort.in_play)
        due[sample, position] = self._next_due(cohort, sample, position, np.zeros_like(sample))
        return due

    def candidates(self, due: Ints, step: Ints) -> Flags:
        """Which positions need logits, for samples [n] that are each at their own `step`."""
        return due == step[:, None]

    def advance(self, cohort: Cohort, due: Ints, at: Candidates, logits: Tensor) -> None:
        """Move the candidates, and say in `due` when they are next."""
        places = at.sample, at.position
        u = uniforms(cohort.keys[at.sample], np.array([[Use.MOVE], [Use.TARGET]]), at.step, at.position).T
        xt, s, t = map(torch.from_numpy, (cohort.tokens[places], self.grid[at.step + 1], self.grid[at.step]))
        cohort.tokens[places] = self.process.step_back(logits, xt, s, t, torch.from_numpy(u)).numpy()
        due[places] = self.steps if self.process.masks else self._next_due(cohort, *places, at.step + 1)

    def _next_due(self, cohort: Cohort, sample: Ints, position: Ints, step: Ints) -> Ints:
        wait = -np.log1p(-uniforms(cohort.keys[sample], Use.WAIT, step, position))
        due = np.searchsorted(self._hazard, self._hazard[step] + wait, side="right") - 1
        return np.where(self.process.can_move(torch.from_numpy(cohort.tokens[sample, position])), due, self.steps)


class LeftToRight(ChainOrder):
    """One masked token a call, at the t where that share of positions is expected to be masked."""

    process: Absorbing

    def first_due(self, cohort: Cohort) -> Ints:
        masked = cohort.tokens == self.process.symbols
        share = masked[:, ::-1].cumsum(1)[:, ::-1] / (cohort.tokens != PAD).sum(1, keepdims=True)
        t = self.process.time_of_share(torch.from_numpy(share)).numpy()
        return np.where(masked, np.maximum(self.grid[0] - t, 0), self.steps)

    def candidates(self, due: Ints, step: Ints) -> Flags:
        return np.arange(due.shape[1]) == due.argmin(1)[:, None]


class MostConfident(ChainOrder):
    """The chain's count of reveals at each step, but of the draws that the denoiser was surest of (MaskGIT)."""

    def candidates(self, due: Ints, step: Ints) -> Flags:
        return due < self.steps

    def advance(self, cohort: Cohort, due: Ints, at: Candidates, logits: Tensor) -> None:
        u = torch.from_numpy(uniforms(cohort.keys[at.sample], Use.MOVE, at.step, at.position))
        drawn = by_pieces(lambda logits, u: draw(logits.softmax(-1), u), logits, u)
        surprise = by_pieces(partial(cross_entropy, reduction="none"), logits, drawn).numpy()
        # Within each sample, hand the earliest reveal times to the surest positions.
        times = due[at.sample, at.position]
        times[np.lexsort((surprise, at.sample))] = times[np.lexsort((times, at.sample))]
        now = times == at.step
        cohort.tokens[at.sample[now], at.position[now]] = drawn.numpy()[now]
        due[at.sample, at.position] = np.where(now, self.steps, times)


ORDERS = {"chain": ChainOrder, "left_to_right": LeftToRight, "confidence": MostConfident}
