"""Encoded items, held compactly."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unnoise.model.run import NO_LABEL, PAD, Floats


@dataclass(frozen=True)
class Split:
    """Items of any lengths, end to end in `flat`, which may be a mapped file."""

    flat: NDArray[Any]
    starts: NDArray[Any]
    lengths: NDArray[Any]
    label: NDArray[Any] | None = None
    weight: Floats | None = None
    slides: bool = False
    """Whether the items are windows on one text, and so may begin anywhere."""

    @classmethod
    def of_lengths(cls, flat: NDArray[Any], lengths: NDArray[Any]) -> "Split":
        ends = lengths.cumsum(dtype=np.min_scalar_type(len(flat)))
        return cls(flat, ends - lengths.astype(ends.dtype), lengths.astype(np.min_scalar_type(lengths.max())))

    @classmethod
    def of_rows(cls, rows: NDArray[Any]) -> "Split":
        return cls.of_lengths(rows.reshape(-1), np.full(len(rows), rows[0].size, np.uint32))

    @classmethod
    def of_text(cls, flat: NDArray[Any], length: int) -> "Split":
        whole, rest = divmod(len(flat), length)
        return replace(cls.of_lengths(flat, np.array([length] * whole + [rest] * bool(rest))), slides=True)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: NDArray[Any] | slice) -> "Split":
        label, weight = (None if part is None else part[which] for part in (self.label, self.weight))
        return Split(self.flat, self.starts[which], self.lengths[which], label, weight)

    @cached_property
    def tokens(self) -> int:
        return int(self.lengths.sum(dtype=np.int64))

    @property
    def mean_length(self) -> float:
        return self.tokens / len(self)

    def labels(self) -> Tensor:
        return torch.full((len(self),), NO_LABEL) if self.label is None else torch.from_numpy(self.label.astype(int))

    def padded(self) -> Tensor:
        positions = np.arange(int(self.lengths.max()))
        real = positions < self.lengths[:, None]
        tokens = self.flat[(self.starts.astype(np.int64)[:, None] + positions) * real].astype(np.int64)
        return torch.from_numpy(np.where(real, tokens, PAD))

    def draw(self, count: int, rng: np.random.Generator) -> "Split":
        """With replacement, so that a batch depends on its generator alone, and a resumed run repeats it."""
        if self.slides:
            starts = rng.integers(len(self.flat) - int(self.lengths[0]) + 1, size=count)
            return Split(self.flat, starts, self.lengths[:1].repeat(count))
        if self.weight is None:
            return self[rng.integers(len(self), size=count)]
        return self[np.searchsorted(self._cumulative_weight, rng.random(count) * self._cumulative_weight[-1])]

    def evenly(self, count: int) -> "Split":
        """`count` items spread over the whole, each about as often as its weight says."""
        points = (np.arange(count) + 0.5) / count
        if self.weight is None:
            return self[(points * len(self)).astype(np.int64)]
        return self[np.searchsorted(self._cumulative_weight, points * self._cumulative_weight[-1])]

    def sample(self, most_tokens: int) -> "Split":
        """All of it, or an even part of about that size."""
        return self.evenly(min(len(self), max(1, int(most_tokens / self.mean_length))))

    @cached_property
    def _cumulative_weight(self) -> Floats:
        assert self.weight is not None
        return self.weight.cumsum()
