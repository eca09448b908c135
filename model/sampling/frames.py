"""Snapshots of x_t for the first samples of a run. Taking them never changes a sample."""

from typing import Literal, NamedTuple

import numpy as np
import torch

from unnoise.model.probability import draw
from unnoise.model.processes import Process
from unnoise.model.run import PAD, Flags, Ints
from unnoise.model.sampling.cohort import Cohort
from unnoise.model.sampling.noise import Use, uniforms
from unnoise.specs.sample import WATCHED


class RawFrame(NamedTuple):
    t: int
    direction: Literal["forward", "reverse"]
    tokens: Ints
    """[samples, width], padded."""
    guesses: Ints
    """Likewise, with a row of padding where the denoiser has not yet run."""


class FrameRecorder:
    """Samples jump ahead at their own pace, so a frame is filled in as each passes it, and released when all have."""

    def __init__(self, process: Process, cohort: Cohort, grid: Ints, frames: int) -> None:
        self._process, self._cohort, self._grid = process, cohort, grid
        self.watched = min(WATCHED, len(cohort.tokens))
        self.guesses = np.full_like(cohort.tokens[: self.watched], PAD)
        steps = len(grid) - 1
        self._stops = np.arange(frames) * steps // (frames - 1) if frames > 1 else np.array([steps])
        self._passed = np.zeros(self.watched, np.int64)
        self._partial: dict[int, RawFrame] = {}

    def forward_frames(self) -> list[RawFrame]:
        """A forward path from the start value to the state already drawn, bridged backwards by the posterior."""
        cohort, watched = self._cohort, slice(self.watched)
        tokens, t, frames = cohort.tokens[watched].copy(), int(self._grid[0]), []
        sample, position = np.nonzero(cohort.in_play[watched])
        x0 = torch.from_numpy(cohort.origin[sample, position])
        for s in self._grid[self._stops].tolist():
            if s < t:
                u = torch.from_numpy(uniforms(cohort.keys[sample], Use.FORWARD, s, position))
                posterior = self._process.bridge(x0, torch.from_numpy(tokens[sample, position]), s, t)
                tokens[sample, position] = draw(posterior, u).numpy()
            frames.append(RawFrame(t := s, "forward", tokens.copy(), np.full_like(tokens, PAD)))
        return frames[::-1]

    def would_record(self, sample: Ints, next_step: Ints) -> Flags:
        """Whether each of these watched samples passes a frame on its way to `next_step`."""
        return np.searchsorted(self._stops, next_step, side="right") > self._passed[sample]

    def record(self, next_step: Ints) -> list[RawFrame]:
        """The frames now complete, given that each sample stays as it is until its `next_step`."""
        passed = np.searchsorted(self._stops, next_step[: self.watched], side="right")
        released, tokens = self._passed.min(), self._cohort.tokens[: self.watched]
        for sample in np.flatnonzero(passed > self._passed).tolist():
            guess = self._guess(sample)
            for index in range(self._passed[sample], passed[sample]):
                if index not in self._partial:
                    t = int(self._grid[self._stops[index]])
                    self._partial[index] = RawFrame(t, "reverse", np.empty_like(tokens), np.empty_like(tokens))
                frame = self._partial[index]
                frame.tokens[sample] = tokens[sample]
                frame.guesses[sample] = guess if frame.t else tokens[sample]
        self._passed = passed
        return [self._partial.pop(index) for index in range(released, passed.min())]

    def _guess(self, sample: int) -> Ints:
        guess, tokens = self.guesses[sample], self._cohort.tokens[sample]
        if guess[0] == PAD:
            return guess
        unsettled = self._cohort.in_play[sample] & self._process.can_move(tokens)
        return np.where(unsettled, guess, tokens)
