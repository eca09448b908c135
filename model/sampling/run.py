"""Sampling as a resumable run. Each sample goes straight to the next step at which one of its tokens may move."""

from collections import deque

import numpy as np
import torch
from torch import Tensor

from unnoise.model.chain import Chain
from unnoise.model.lengths import Lengths
from unnoise.model.logistic import Prediction
from unnoise.model.probability import by_pieces
from unnoise.model.run import PAD, Ints, Room, Rows, Run, label_column
from unnoise.model.sampling.cohort import begin_cohort
from unnoise.model.sampling.frames import FrameRecorder, RawFrame
from unnoise.model.sampling.orders import ORDERS, Candidates
from unnoise.model.sampling.steering import Steering
from unnoise.specs import SampleSpec
from unnoise.specs.sample import WATCHED

COHORT_TOKENS = 2**16
"""Samples are made a cohort at a time, so that memory grows with the results alone."""


class SampleRun(Run):
    def __init__(self, chain: Chain, lengths: Lengths, spec: SampleSpec) -> None:
        self.samples: list[list[int]] = []
        self.frames: deque[RawFrame] = deque()
        self._process, self._lengths, self._spec = chain.process, lengths, spec
        self._order = ORDERS[spec.order](chain.process, spec.first_t, spec.steps)
        self._grid = self._order.grid
        self._steering = Steering(chain.process, spec, chain.length)
        self._read = chain._prediction
        self._is_posterior = chain.predicts == "posterior"
        self.width = max(prompt.longest for prompt in spec.prompts)
        self._cohort_size = max(WATCHED, COHORT_TOKENS // self.width)
        self._next_step = np.zeros(0, np.int64)
        self._recorder: FrameRecorder | None = None

    @property
    def has_frames(self) -> bool:
        return bool(self.frames)

    @property
    def finished(self) -> bool:
        return len(self.samples) == self._spec.count

    @property
    def progress(self) -> int:
        return len(self.samples) * max(self._spec.steps, 1) + int(self._next_step.sum())

    @property
    def demand(self) -> int:
        return (self._spec.count - len(self.samples)) * (1 + self._steering.guided) * self.width

    def _offer(self, room: Room) -> Rows | None:
        if not len(self._next_step):
            self._begin_cohort()
            if not len(self._next_step) or self.frames:  # the first frame need not wait for the denoiser
                return None
        room = room.share(1 + self._steering.guided)
        live = self._next_samples(room.tokens)
        step, tokens, due = self._next_step[live], self._cohort.tokens.take(live, 0), self._due.take(live, 0)
        width = tokens.shape[1] if self._by_length is None else int(self._cohort.lengths[live].max())
        tokens, due = np.ascontiguousarray(tokens[:, :width]), due[:, :width]
        wanted = moving = self._order.candidates(due, step)
        # A frame's guess at x_0 needs the whole row.
        if self._recorder and len(shown := self._framed(live, np.where(moving, self._spec.steps, due).min(1))):
            wanted = moving.copy()
            wanted[shown] = tokens[shown] != PAD
        if len(flat := wanted.ravel().nonzero()[0]) > (most := max(room.places, 0)):
            fit = max(1, flat[most] // width)
            live, step, tokens, flat = live[:fit], step[:fit], tokens[:fit], flat[flat < fit * width]
        row = flat // width
        sample, position = live[row], flat - row * width
        self._live, self._moving = live, moving.take(flat)
        self._asked = Candidates(sample, position, step[row], sample * self._due.shape[1] + position)
        labels = [self._spec.label, None] if self._steering.guided else [self._spec.label]
        return Rows.join([Rows(tokens, self._grid[step], label_column(c, len(live)), row, position) for c in labels])

    def _next_samples(self, tokens: int) -> Ints:
        """In order, the unfinished samples that get a row now: at least one."""
        live, lengths = (self._next_step < self._spec.steps).nonzero()[0], self._cohort.lengths
        if len(live) <= (limit := max(1, tokens // self._due.shape[1])):
            return live
        if self._by_length is None or self._recorder:  # the furthest behind, so that all keep in step
            return np.sort(live[(self._next_step[live] * len(lengths) + live).argpartition(limit)[:limit]])
        # The shortest, so that a pass has little padding.
        live = self._by_length[self._next_step[self._by_length] < self._spec.steps][: max(1, tokens)]
        return np.sort(live[: max(1, np.count_nonzero(np.arange(1, len(live) + 1) * lengths[live] <= tokens))])

    def accept(self, answer: Tensor) -> None:
        cohort, at, steering, logits = self._cohort, self._asked, self._steering, self._read(answer)
        if steering.guided:
            logits = steering.guide(logits[:])
        if steering.restricts:
            logits = steering.restrict(logits[:], at.position, cohort.given.take(at.place))
        prediction = (logits, *self._state(at)) if self._recorder else None
        if self._recorder and len(moving := self._moving.nonzero()[0]) < len(logits):
            at, logits = at.some(moving), logits[torch.from_numpy(moving)]
        if steering.sharpens:
            logits = steering.sharpen(logits[:], *self._state(at))
        if self._is_posterior:  # after steering, which is meant for the prediction itself
            logits = self._process.from_posterior(logits[:], *self._state(at))
        self._order.advance(cohort, self._due, at, logits)
        self._next_step[self._live] = self._due.take(self._live, 0).min(1)
        if prediction:
            self._note_guesses(*prediction)
        self._settle()

    def _state(self, at: Candidates) -> tuple[Tensor, Tensor]:
        """x_t and t."""
        return torch.from_numpy(self._cohort.tokens.take(at.place)), torch.from_numpy(self._grid[at.step])

    def _framed(self, live: Ints, next_step: Ints) -> Ints:
        """Which of `live` are watched, and pass a frame on their way to `next_step`."""
        assert self._recorder
        watched = slice(live.searchsorted(self._recorder.watched))
        return np.flatnonzero(self._recorder.would_record(live[watched], next_step[watched]))

    def _note_guesses(self, logits: Prediction, xt: Tensor, t: Tensor) -> None:
        assert self._recorder
        if not len(framed := self._live[self._framed(self._live, self._next_step[self._live])]):
            return
        own = np.flatnonzero(np.isin(self._asked.sample, framed))

        def likeliest(belief: Tensor, xt: Tensor, t: Tensor) -> Tensor:
            counts_xt = self._is_posterior or self._process.masks
            return (belief if counts_xt else self._process.origin_logits(belief, xt, t)).argmax(-1)

        self._recorder.guesses.put(self._asked.place[own], by_pieces(likeliest, logits[own], xt[own], t[own]).numpy())

    def _begin_cohort(self) -> None:
        spec, done = self._spec, len(self.samples)
        indices = np.arange(done, min(done + self._cohort_size, spec.count))
        self._cohort = begin_cohort(self._process, spec, self._lengths, self._steering, indices)
        self._due = self._order.first_due(self._cohort)
        self._next_step, lengths = self._due.min(1), self._cohort.lengths
        self._by_length = lengths.argsort(kind="stable") if lengths.min() < lengths.max() else None
        if spec.frames and not done:
            self._recorder = FrameRecorder(self._process, self._cohort, self._grid, spec.frames)
            if spec.start is not None:
                self.frames.extend(self._recorder.forward_frames())
        self._settle()

    def _settle(self) -> None:
        if self._recorder:
            self.frames.extend(self._recorder.record(self._next_step))
        if self._next_step.min() == self._spec.steps:
            self.samples += unpad(self._cohort.tokens)
            self._next_step, self._recorder = self._next_step[:0], None


def unpad(tokens: np.ndarray) -> list[list[int]]:
    return [row[:length] for row, length in zip(tokens.tolist(), (tokens != PAD).sum(1).tolist(), strict=True)]
