"""When each token moves, and so when the denoiser must be called.

`due[sample, position]` is the next step at which a token is a candidate to move; `steps` means never again.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from unnoise.model.logistic import Prediction
from unnoise.model.probability import by_pieces, draw
from unnoise.model.processes import Absorbing, Process
from unnoise.model.run import PAD, Flags, Floats, Ints, time_grid
from unnoise.model.sampling.cohort import Cohort
from unnoise.model.sampling.noise import NEXT_STEP, Use, uniforms

_STEP_USES = np.array([[Use.MOVE], [Use.TARGET], [Use.WAIT + NEXT_STEP]])


class Candidates(NamedTuple):
    """Flat arrays, sorted by sample."""

    sample: Ints
    position: Ints
    step: Ints
    place: Ints
    """The index into a cohort's flattened arrays."""

    def some(self, which: Ints | slice) -> "Candidates":
        return Candidates(*(part[which] for part in self))


@lru_cache(maxsize=64)
def _timing(process: Process, first_t: int, steps: int) -> tuple[Ints, Floats, Floats]:
    """The grid, each step's bound, and the hazard summed up to each step."""
    grid = time_grid(first_t, steps)
    bound = process.move_bound(torch.from_numpy(grid[1:]), torch.from_numpy(grid[:-1]))
    # No exponential drawn from 53 bits exceeds 37, so a hazard of 64 is certainty.
    return grid, bound.numpy(), np.append(0, (-(-bound).log1p()).clamp(max=64).cumsum(0).numpy())


class ChainOrder:
    """The true reverse chain, with the jumps drawn first.

    Whatever the denoiser says, a token moves in step k with chance at most B_k. So it is made a candidate with just
    that chance, before any logits exist, and a candidate then moves with its true chance over B_k. The wait for the
    next candidacy is one exponential draw against the summed hazard -log(1 - B_k). The distribution is the chain's.
    """

    def __init__(self, process: Process, first_t: int, steps: int) -> None:
        self.process, self.steps = process, steps
        # Only closed forms are remembered: the cache would keep a dense process's table alive.
        timing = _timing.__wrapped__ if process.noises_context else _timing
        self.grid, self._bound, self._hazard = timing(process, first_t, steps)
        self._never_waits = bool((self._bound == 1).all())

    def first_due(self, cohort: Cohort) -> Ints:
        wait = uniforms(cohort.keys[:, None], Use.WAIT, 0, np.arange(cohort.tokens.shape[1]))
        return np.where(cohort.in_play, self._next_due(cohort.tokens, 0, wait), self.steps)

    def candidates(self, due: Ints, step: Ints) -> Flags:
        """Which positions need logits, for samples [n] that are each at their own `step`."""
        return due == step[:, None]

    def advance(self, cohort: Cohort, due: Ints, at: Candidates, logits: Prediction) -> None:
        """Move the candidates, and say in `due` when they are next."""
        waits, after = not (self.process.masks or self._never_waits), at.step + 1
        u = uniforms(cohort.keys[at.sample], _STEP_USES[: 2 + waits], at.step, at.position)
        xt, s, t = cohort.tokens.take(at.place), self.grid[after], self.grid[at.step]
        cohort.tokens.put(at.place, xs := self.process.step_back(logits, xt, s, t, self._bound[at.step], u[:2]))
        if self.process.masks:
            due.put(at.place, self.steps)
        elif self._never_waits:
            due.put(at.place, np.where(self.process.can_move(xs), after, self.steps))
        else:
            due.put(at.place, self._next_due(xs, after, u[2]))

    def _next_due(self, tokens: Ints, step: int | Ints, u: Floats) -> Ints:
        due = self._hazard.searchsorted(self._hazard[step] - np.log1p(-u), side="right") - 1
        return np.where(self.process.can_move(tokens), due, self.steps)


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

    def advance(self, cohort: Cohort, due: Ints, at: Candidates, logits: Prediction) -> None:
        logits, u = logits[:], torch.from_numpy(uniforms(cohort.keys[at.sample], Use.MOVE, at.step, at.position))
        drawn = by_pieces(lambda logits, u: draw(logits.softmax(-1), u), logits, u)
        surprise = by_pieces(partial(cross_entropy, reduction="none"), logits, drawn).numpy()
        # Within each sample, hand the earliest reveal times to the surest positions.
        times = due[at.sample, at.position]
        times[np.lexsort((surprise, at.sample))] = times[np.lexsort((times, at.sample))]
        now = times == at.step
        cohort.tokens[at.sample[now], at.position[now]] = drawn.numpy()[now]
        due[at.sample, at.position] = np.where(now, self.steps, times)


ORDERS = {"chain": ChainOrder, "left_to_right": LeftToRight, "confidence": MostConfident}
