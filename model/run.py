"""Sampling and scoring are resumable runs: a run offers rows for the denoiser, takes its answers, and advances.

The library drives one run in a plain loop; the worker's engine drives many through shared forward passes.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

PAD = -1
NO_LABEL = -1


@dataclass(frozen=True, slots=True)
class Rows:
    """Inputs for the denoiser, and the places, (row[i], position[i]), whose logits are wanted."""

    tokens: Ints
    """[n, width], with `PAD` after the end of a shorter row."""
    t: Ints
    label: Ints
    row: Ints
    position: Ints

    def __len__(self) -> int:
        return len(self.tokens)

    def halves(self) -> tuple["Rows", "Rows"]:
        cut, places = len(self) // 2, int(np.searchsorted(self.row, len(self) // 2))
        first = Rows(self.tokens[:cut], self.t[:cut], self.label[:cut], self.row[:places], self.position[:places])
        return first, Rows(
            self.tokens[cut:], self.t[cut:], self.label[cut:], self.row[places:] - cut, self.position[places:]
        )

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        starts = [0, *accumulate(map(len, parts))]
        tokens = np.full((starts[-1], max(part.tokens.shape[1] for part in parts)), PAD)
        for start, part in zip(starts, parts, strict=False):
            tokens[start : start + len(part), : part.tokens.shape[1]] = part.tokens
        return Rows(
            tokens,
            np.concatenate([part.t for part in parts]),
            np.concatenate([part.label for part in parts]),
            np.concatenate([part.row + start for start, part in zip(starts, parts, strict=False)]),
            np.concatenate([part.position for part in parts]),
        )


class Room(NamedTuple):
    """What one forward pass has left: tokens of input, and places at which to give logits."""

    tokens: int
    places: int

    def less(self, rows: Rows) -> "Room":
        return Room(self.tokens - rows.tokens.size, self.places - len(rows.row))

    def share(self, among: int) -> "Room":
        return Room(self.tokens // among, self.places // among)


def label_column(label: int | None, count: int) -> Ints:
    return np.full(count, NO_LABEL if label is None else label)


class Run(ABC):
    rows_used = 0
    width: int
    """The most tokens in a row."""

    def offer(self, room: Room) -> Rows | None:
        """The rows that fit, and at least one (or a pair, for guidance). None if this turn needed no denoiser."""
        rows = self._offer(room)
        self.rows_used += len(rows) if rows else 0
        return rows

    @abstractmethod
    def accept(self, answer: Tensor) -> None:
        """Advance, given the denoiser's answer at the places last offered."""

    def look_ahead(self, room: Room) -> None:  # noqa: B027 (it is optional)
        """While a GPU works on the rows last offered, get ready whatever does not depend on their logits."""

    @property
    def has_frames(self) -> bool:
        return False

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    @abstractmethod
    def progress(self) -> int:
        """Out of the spec's `progress_total`."""

    @property
    @abstractmethod
    def demand(self) -> int:
        """About how many tokens it could offer now."""

    @abstractmethod
    def _offer(self, room: Room) -> Rows | None: ...


def time_grid(first_t: int, steps: int) -> Ints:
    """`steps` + 1 evenly spaced times from `first_t` down to 0. Step k goes from grid[k] to grid[k + 1]."""
    return np.arange(steps, -1, -1) * first_t // max(steps, 1)
