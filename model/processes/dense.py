"""Processes known only by their step matrices. Each keeps one table, Qbar_t for every t, built on first use."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor

from unnoise.errors import InvalidRequest
from unnoise.model.logistic import Logistic, Prediction
from unnoise.model.probability import by_pieces, draw, entropy, move_or_stay
from unnoise.model.processes import many_states
from unnoise.model.processes.base import Process, Time, Tokens
from unnoise.model.run import Floats, Ints
from unnoise.model.sampling.noise import renewed

SCRATCH_ENTRIES = 2**22
"""Matrices gathered for one operation, or kept for the next, stay near this size."""


class DenseProcess(Process):
    """A subclass supplies `step_matrices`, and `stationary` unless that is uniform."""

    noises_context = True

    def __init__(self, symbols: int, timesteps: int, states: int | None = None) -> None:
        super().__init__(symbols, timesteps, states)
        needed, room = 8 * (timesteps + 1) * self.states**2, psutil.virtual_memory().available // 2
        if needed > room:
            raise InvalidRequest(
                f"{self.name} with {self.states} states and {timesteps} timesteps needs a table of "
                f"{needed / 1e9:,.1f} GB, over half the free memory ({2 * room / 1e9:,.1f} GB); "
                "use fewer timesteps, or absorbing or uniform, which need none"
            )
        self.stationary = torch.full((self.states,), 1 / self.states, dtype=torch.float64)

    @abstractmethod
    def step_matrices(self, betas: Tensor) -> Tensor:
        """Q for each of `betas` [n]: [n, states, states]."""

    @property
    def fastest_beta(self) -> float:
        """Up to this beta, a larger one destroys more information."""
        return self.beta_limit

    @property
    def default_schedule(self) -> str:
        return "mutual_information"

    def leaving(self, x: Tensor, s: Time, t: Time) -> Tensor:
        return self._look_up(x, s, t, lambda matrices, which, states: matrices[which, states])

    def arriving(self, x: Tensor, s: Time, t: Time) -> Tensor:
        return self._look_up(x, s, t, lambda matrices, which, states: matrices[which, :, states])

    def spread(self, w: Tensor, t: Time) -> Tensor:
        if isinstance(t, int):
            return w @ self._qbar[t].to(w.device)
        shape = np.broadcast_shapes(w.shape[:-1], t.shape)
        rows, times = w.expand(*shape, -1).reshape(-1, self.states), t.expand(shape).reshape(-1).cpu()
        distinct, counts = times.unique(return_counts=True)
        if len(times) * self.states**2 <= min(SCRATCH_ENTRIES, 2**14 * len(distinct)):
            return (rows[:, None] @ self._qbar[times].to(w.device)).reshape(*shape, -1)
        order = times.argsort(stable=True)
        groups = zip(rows[order].split(counts.tolist()), distinct.tolist(), strict=True)
        return torch.cat([self.spread(group, time) for group, time in groups])[order.argsort()].reshape(*shape, -1)

    def change_chance(self, x: Tensor, t: Time) -> Tensor:
        return self._change_chances[torch.as_tensor(t).cpu(), x.cpu()].to(x.device)

    def corrupt(self, x: Tensor, s: Time, t: Time, u: Tensor) -> Tensor:
        # An image has far fewer distinct levels than pixels, so each distinct row of Q is made once.
        x, u = torch.broadcast_tensors(x, u)
        times = self.timesteps + 1
        cases, which = ((torch.as_tensor(s) * times + t) * self.states + x).unique(return_inverse=True)
        span, state = cases // self.states, cases % self.states
        return move_or_stay(self.leaving(state, span // times, span % times), state, u, which)

    def move_bound(self, s: Tensor, t: Tensor) -> Tensor:
        return torch.ones(t.shape, dtype=torch.float64)

    def can_move(self, xt: Tokens) -> Any:
        return xt >= 0

    def step_back(self, logits: Prediction, xt: Ints, s: Ints, t: Ints, bound: Floats, u: Floats) -> Ints:
        # The reverse step is a mixture of posteriors, so draw x_0 and then x_s: exact, and no K x K product.
        def origins(logits: Tensor, xt: Tensor, t: Tensor, u: Tensor) -> Tensor:
            return draw(self.origin_logits(logits, xt, t).softmax(-1), u)

        def whole_step(logits: Tensor, xt: Tensor, s: Tensor, t: Tensor, u: Tensor) -> Tensor:
            return draw(self.bridge(origins(logits, xt, t, u[:, 0]), xt, s, t), u[:, 1])

        is_float32 = isinstance(logits, Logistic) or logits.dtype == torch.float32
        if not (is_float32 and many_states.suits(self.symbols, self.states)):
            return by_pieces(whole_step, logits[:], *map(torch.from_numpy, (xt, s, t, u.T))).numpy()
        xs = np.empty_like(xt)
        for first, stop in pairwise([0, *np.flatnonzero(t[1:] != t[:-1]) + 1, len(t)]):
            some, step = slice(first, stop), self._step_tables(int(s[first]), int(t[first]))
            if isinstance(logits, Logistic):
                x0, is_drawn = step.proposed_origins(logits, np.arange(first, stop), xt[some], renewed(u[0, some]))
            else:
                x0, is_drawn = step.origins(logits[some], xt[some], u[0, some])
            if len(left := first + np.flatnonzero(~is_drawn)):
                columns = (torch.from_numpy(column[left]) for column in (xt, t, u[0]))
                x0[left - first] = by_pieces(origins, logits[left], *columns)
            xs[some] = step.bridge(x0, xt[some], u[1, some])
        return xs

    @cached_property
    def _step_tables(self) -> Callable[[int, int], many_states.Step]:
        def tables(s: int, t: int) -> many_states.Step:
            return many_states.Step(self._qbar[s], self._step(t) if t - s == 1 else self._product(s, t), self._qbar[t])

        # A grid too fine to be kept whole would only push the next step's memory out of the processor's cache.
        most = SCRATCH_ENTRIES // self.states**2
        whole, latest = lru_cache(max(2, most))(tables), lru_cache(2)(tables)
        return lambda s, t: (whole if (t - s + 1) * most > self.timesteps else latest)(s, t)

    @cached_property
    def prior_term(self) -> Tensor:
        end = self._qbar[-1, : self.symbols]
        return (torch.xlogy(end, end) - torch.xlogy(end, self.stationary)).sum(-1).clamp(min=0)

    def information(self, frequencies: Tensor) -> Tensor:
        return torch.stack([_information(frequencies, qbar[: self.symbols]) for qbar in self._qbar])

    def even_information_betas(self, frequencies: Tensor) -> Tensor:
        per_step = float(entropy(frequencies)) / self.timesteps
        qbar, betas, guess = torch.eye(self.symbols, self.states, dtype=torch.float64), [], 1e-4

        def advance(beta: float) -> Tensor:
            return qbar @ self.step_matrices(torch.tensor([beta], dtype=torch.float64))[0]

        def steps_left(beta: float) -> float:
            return float(_information(frequencies, advance(beta))) / per_step

        for remaining in range(self.timesteps - 1, 0, -1):
            guess = _solve_falling(steps_left, remaining, guess, self.fastest_beta)
            qbar = advance(guess)
            betas.append(guess)
        return torch.tensor([*betas, 1.0], dtype=torch.float64)

    def _steps(self, t: Tensor) -> Tensor:
        matrices = self.step_matrices(self.betas[t - 1])
        if self.schedule.name == "mutual_information":
            # No beta destroys the last of the information, so that schedule ends with a jump to pi.
            matrices[t == self.timesteps] = self.stationary
        return matrices

    def _step(self, t: int) -> Tensor:
        return self._steps(torch.tensor([t]))[0]

    @cached_property
    def _qbar(self) -> Tensor:
        with torch.inference_mode(False):  # training may use a table that sampling built
            table = torch.empty(self.timesteps + 1, self.states, self.states, dtype=torch.float64)
            table[0] = torch.eye(self.states)
            for t in range(1, self.timesteps + 1):
                torch.mm(table[t - 1], self._step(t), out=table[t])
        return table

    @cached_property
    def _change_chances(self) -> Tensor:
        return torch.stack([qbar.clone().fill_diagonal_(0).sum(-1) for qbar in self._qbar])

    @cached_property
    def _product(self) -> Callable[[int, int], Tensor]:
        # A grid's products take T multiplications in all, so room is made for any grid that skips much.
        @lru_cache(maxsize=max(1, SCRATCH_ENTRIES // self.states**2, self.timesteps // 4))
        def product(s: int, t: int) -> Tensor:
            return self._qbar[t - s] if s in (0, t) else reduce(torch.mm, map(self._step, range(s + 1, t + 1)))

        return product

    def _look_up(self, x: Tensor, s: Time, t: Time, pick: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Tensor:
        """`pick(matrices, which, states)` for each token, where `matrices[which]` is the token's Q_{s,t}."""
        states, starts, ends = (torch.as_tensor(part).cpu().expand(x.shape).reshape(-1) for part in (x, s, t))
        if not starts.any():
            return pick(self._qbar, ends, states).reshape(*x.shape, self.states).to(x.device)
        spans, which = (starts * (self.timesteps + 1) + ends).unique(return_inverse=True)
        picked = torch.empty(len(states), self.states, dtype=torch.float64)
        chunk = max(1, SCRATCH_ENTRIES // self.states**2)
        for first in range(0, len(spans), chunk):
            some = spans[first : first + chunk]
            start, end = some // (self.timesteps + 1), some % (self.timesteps + 1)
            if (end - start == 1).all():
                matrices = self._steps(end)
            else:
                matrices = torch.stack(list(map(self._product, start.tolist(), end.tolist())))
            inside = (which >= first) & (which < first + chunk)
            picked[inside] = pick(matrices, which[inside] - first, states[inside])
        return picked.reshape(*x.shape, self.states).to(x.device)


def fill_diagonal(moves: Tensor) -> Tensor:
    """Complete off-diagonal probabilities [..., K, K], in place, to rows that sum to 1."""
    diagonal = moves.diagonal(dim1=-2, dim2=-1).zero_()
    diagonal.copy_((1 - moves.sum(-1)).clamp(min=0))
    return moves


def reachable(moves: Tensor) -> Tensor:
    """Whether state i can reach state j in any number of `moves` [K, K]."""
    reach = (moves > 0) | torch.eye(len(moves), dtype=torch.bool)
    while not (further := reach.float() @ reach.float() > 0).equal(reach):
        reach = further
    return reach


def _information(frequencies: Tensor, rows: Tensor) -> Tensor:
    return entropy(frequencies @ rows) - frequencies @ entropy(rows)


def _solve_falling(function: Callable[[float], float], target: float, guess: float, limit: float) -> float:
    """The x in (0, limit] where a function that starts near `target + 1` falls to `target`, or else `limit`."""
    tolerance, low, above = 1e-4, 0.0, 1.0
    high = min(1.1 * guess, limit)
    while (below := function(high) - target) > tolerance and high < limit:
        low, above, high = high, below, min(2 * high, limit)
    x, excess, last_side = high, min(below, 0.0), 0
    for _ in range(100):  # false position, with the Illinois correction
        if abs(excess) <= tolerance:
            break
        x = (low * below - high * above) / (below - above)
        if (excess := function(x) - target) > 0:
            low, above, below, last_side = x, excess, below / 2 if last_side > 0 else below, 1
        else:
            high, below, above, last_side = x, excess, above / 2 if last_side < 0 else above, -1
    return x
