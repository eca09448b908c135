"""The unit of scoring work: noisy copies of some inputs, and the costs to read off the denoiser's answer."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from unnoise.model.probability import PIECE_LOGITS
from unnoise.model.processes import Process
from unnoise.model.run import Floats, Ints, Room, Rows, label_column

PROBE_TOKENS = 2**15
"""About the most that one probe holds of each input, so that rows are made as they are needed."""

Cost = Callable[[Tensor, Ints, Ints], Tensor]
"""cost(logits, member, entry): the cost of each (member, entry), from its float64 logits."""


class Probe:
    """Members share a layout: `noisy` [members, n, L] at times `t` [n], read at the entries (row[e], position[e]).

    Identical rows, whether of one member or of several, are evaluated once.
    """

    def __init__(self, noisy: Ints, t: Ints, row: Ints, position: Ints, cost: Cost) -> None:
        members, n, length = noisy.shape
        table = np.column_stack([noisy.reshape(-1, length), np.tile(t, members)]).astype(np.int32)
        whole_rows = table.view(f"V{table.shape[1] * table.itemsize}")[:, 0]
        used = (np.arange(members)[:, None] * n + np.unique(row)).ravel()
        _, first, inverse = np.unique(whole_rows[used], return_index=True, return_inverse=True)
        distinct = np.zeros(members * n, np.int64)
        distinct[used] = inverse
        self._table = table[used[first]]
        places = (distinct.reshape(members, n)[:, row] * length + position).ravel()
        self._order = places.argsort(kind="stable")
        self._places, self._which = np.unique(places[self._order], return_inverse=True)
        self._length, self._cost = length, cost
        self._offered = 0
        self.costs: Floats = np.zeros((members, len(row)))

    @property
    def waiting(self) -> int:
        return len(self._table) - self._offered

    def offer(self, room: Room, label: int | None) -> Rows:
        start, first = self._offered, np.searchsorted(self._places, self._offered * self._length)
        stop = min(start + room.tokens // self._length, len(self._table))
        if 0 <= room.places < len(self._places) - first:
            stop = min(stop, self._places[first + room.places] // self._length)
        self._offered = max(stop, start + 1)
        self._asked = first, np.searchsorted(self._places, self._offered * self._length)
        rows = self._table[start : self._offered].astype(np.int64)
        row, position = np.divmod(self._places[slice(*self._asked)], self._length)
        return Rows(rows[:, :-1].copy(), rows[:, -1].copy(), label_column(label, len(rows)), row - start, position)

    def accept(self, logits: Tensor) -> None:
        begin, end = np.searchsorted(self._which, self._asked)
        for start in range(begin, end, size := max(1, PIECE_LOGITS // logits.shape[1])):
            piece = slice(start, min(start + size, end))
            member, entry = np.divmod(self._order[piece], self.costs.shape[1])
            own = logits.index_select(0, torch.from_numpy(self._which[piece] - self._asked[0]))
            self.costs[member, entry] = self._cost(own.double(), member, entry).numpy()


@dataclass(frozen=True)
class Task:
    """Inputs of one length that are scored at the same positions under the same noise."""

    process: Process
    uses_time: bool
    grid: Ints
    draws: int
    tokens: Ints
    """[members, L]."""
    scored: Ints
    rng: np.random.Generator

    def blocks(self, count: int, rows_each: int) -> Iterator[slice]:
        """Cut `count` items into the pieces that make a probe. The cuts do not depend on the other members."""
        size = max(1, PROBE_TOKENS // (rows_each * self.tokens.shape[1]))
        return (slice(start, min(start + size, count)) for start in range(0, count, size))

    def with_context(self, noisy: Tensor) -> Ints:
        """`noisy` [members, n, L] with the unscored positions as the sampler shows given ones."""
        if self.process.noises_context:
            return noisy.numpy()
        shown = np.broadcast_to(self.tokens[:, None], noisy.shape).copy()
        shown[..., self.scored] = noisy.numpy()[..., self.scored]
        return shown


@dataclass
class Replicates:
    """Independent estimates of each member's cost, by scored position."""

    costs: Floats
    """[members, replicates, positions]."""
    exact: bool = False
    terms: dict[str, Floats] = field(default_factory=dict)
    """For the elbo: each member's mean cost again, by kind of term."""


class Ledger:
    """Adds up the weighted costs of an elbo, by replicate and position and by kind of term."""

    def __init__(self, task: Task, replicates: int) -> None:
        prior = task.process.prior_term[torch.from_numpy(task.tokens[:, task.scored])].numpy()
        self._costs = prior[:, None].repeat(replicates, 1)
        self._terms = {"prior": prior.sum(1), "diffusion": np.zeros(len(prior)), "reconstruction": np.zeros(len(prior))}

    def add(self, costs: Floats, replicate: Ints, column: Ints, last_step_share: Floats) -> None:
        """`costs` is [members, entries]; the other arguments say where each entry belongs."""
        np.add.at(self._costs.transpose(1, 2, 0), (replicate, column), costs.T)
        for name, share in (("diffusion", 1 - last_step_share), ("reconstruction", last_step_share)):
            self._terms[name] += costs[:, share > 0] @ share[share > 0] / self._costs.shape[1]

    def close(self, exact: bool) -> Replicates:
        return Replicates(self._costs, exact, self._terms)


Estimator = Generator[Probe, Floats, Replicates]
