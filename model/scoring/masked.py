"""The three methods under a mask, where every cost is a surprise, -log w[x_0], at a masked position."""

import math
from collections.abc import Generator
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from unnoise.model.probability import draw
from unnoise.model.processes import Absorbing
from unnoise.model.run import Flags, Floats, Ints, time_grid
from unnoise.model.scoring.probe import Estimator, Ledger, Probe, Replicates, Task
from unnoise.model.scoring.statistics import plan_replicates


def elbo(task: Task) -> Estimator:
    """The bound is sum_n W_n E[surprise at a masked position | n are masked], with weights W from the schedule.

    A replicate reveals the positions in one random order. It takes a row from each stratum of n, and scores the
    positions that come next. So each is scored about once, and the sum telescopes as the chain rule does: for a
    denoiser that is consistent, every order gives the same total.
    """
    count = len(task.scored)
    weights, last_step_share = _count_weights(_process(task), len(task.grid) - 1, count)
    if not task.uses_time and count < 24 and 2**count - 1 <= task.draws:
        return (yield from _enumerate(task, weights, last_step_share))

    replicates, strata = plan_replicates(task.draws, int((weights > 1e-12).sum()))
    low, high = _strata(weights, strata)
    cumulative = np.append(0, weights.cumsum())
    mass = cumulative[high] - cumulative[low]
    ledger = Ledger(task, replicates)
    for block in task.blocks(replicates, len(mass)):
        size = block.stop - block.start
        rank = task.rng.random((size, count)).argsort().argsort().repeat(len(mass), 0)
        point = cumulative[low] + mass * task.rng.random((size, len(mass)))
        n = np.searchsorted(cumulative, point, side="right").clip(low + 1, high).ravel()
        width = np.minimum(n, np.tile(np.maximum(1, np.round(mass)), size))
        masked = rank < n[:, None]
        row, column = np.nonzero(masked & (rank >= (n - width)[:, None]))
        t, is_last = None, last_step_share[n - 1]
        if task.uses_time:
            by_step = _step_and_count(_process(task), task.grid, count, n)
            step = draw(by_step, torch.from_numpy(task.rng.random(len(n)))).numpy()
            t, is_last = task.grid[step], 1.0 * (step == len(task.grid) - 2)
        cost = (yield from _surprises(task, masked, row, column, t)) * (np.tile(mass, size) / width)[row]
        ledger.add(cost, block.start + row // len(mass), column, is_last[row])
    return ledger.close(exact=len(task.grid) == 2)


def importance(task: Task) -> Estimator:
    """A forward path is each position's reveal step. Its chance cancels, and positions that tie share one row."""
    count = len(task.scored)
    revealed = _process(task).redrawn(0, torch.from_numpy(task.grid)).neg().diff()
    costs = np.zeros((len(task.tokens), task.draws, count))
    for block in task.blocks(task.draws, min(count, len(revealed))):
        steps = draw(revealed, torch.from_numpy(task.rng.random((block.stop - block.start, count)))).numpy()
        path, column = np.indices(steps.shape).reshape(2, -1)
        calls, row = np.unique(path * len(revealed) + steps.ravel(), return_inverse=True)
        call_path, call_step = np.divmod(calls, len(revealed))
        t = task.grid[call_step] if task.uses_time else None
        masked = steps[call_path] >= call_step[:, None]
        costs[:, block.start + path, column] = yield from _surprises(task, masked, row, column, t)
    return Replicates(costs, exact=len(revealed) == 1 or (count == 1 and not task.uses_time))


def ordered(task: Task) -> Estimator:
    """The exact likelihood of the left-to-right sampler."""
    columns = np.arange(len(task.scored))
    costs = np.zeros((len(task.tokens), 1, len(columns)))
    for block in task.blocks(len(columns), 1):
        masked = columns >= columns[block, None]
        costs[:, 0, block] = yield from _surprises(task, masked, np.arange(len(masked)), columns[block], None)
    return Replicates(costs, exact=True)


def _enumerate(task: Task, weights: Floats, last_step_share: Floats) -> Estimator:
    """The bound itself, from every set of masked positions."""
    count = len(task.scored)
    ledger = Ledger(task, replicates=1)
    each = weights / [n * math.comb(count, n) for n in range(1, count + 1)]
    for block in task.blocks(2**count - 1, 1):
        masked = (np.arange(block.start, block.stop)[:, None] + 1) >> np.arange(count) & 1 == 1
        n = masked.sum(1)
        row, column = np.nonzero(masked & (each[n - 1] > 0)[:, None])
        cost = (yield from _surprises(task, masked, row, column, None)) * each[n[row] - 1]
        ledger.add(cost, np.zeros_like(row), column, last_step_share[n[row] - 1])
    return ledger.close(exact=True)


def _surprises(task: Task, masked: Flags, row: Ints, column: Ints, t: Ints | None) -> Generator[Probe, Floats, Floats]:
    """-log w[x_0] at (row, column) of `masked` [n, scored]. Without t, each row has the t that suits its masks."""
    process, position = _process(task), task.scored[column]
    noisy = np.repeat(task.tokens[:, None], len(masked), 1)
    noisy[..., task.scored] = np.where(masked, process.symbols, noisy[..., task.scored])
    if t is None:
        t = process.time_of_share(torch.from_numpy(masked.sum(1) / task.tokens.shape[1])).numpy()

    def surprise(logits: Tensor, member: Ints, entry: Ints) -> Tensor:
        return cross_entropy(logits, torch.from_numpy(task.tokens[member, position[entry]]), reduction="none")

    return (yield Probe(noisy, t, row, position, surprise))


def _step_and_count(process: Absorbing, grid: Ints, count: int, n: Ints) -> Tensor:
    """[len(n), steps]: the chance that a given position is revealed in a step, while n of `count` are masked."""
    masked = process.redrawn(0, torch.from_numpy(grid))
    others, share = torch.from_numpy(n - 1.0)[:, None], masked[:-1]
    log_ways = math.lgamma(count) - (others + 1).lgamma() - (count - others).lgamma()
    return -masked.diff() * (log_ways + torch.xlogy(others, share) + torch.xlogy(count - 1 - others, 1 - share)).exp()


@lru_cache(maxsize=4096)
def _count_weights(process: Absorbing, steps: int, count: int) -> tuple[Floats, Floats]:
    """W_n for n = 1..count, and the share of each that belongs to the last step."""
    joint = _step_and_count(process, time_grid(process.timesteps, steps), count, np.arange(1, count + 1))
    total = joint.sum(1)
    return (count * total).numpy(), (joint[:, -1] / total).nan_to_num().numpy()


def _strata(weights: Floats, most: int) -> tuple[Ints, Ints]:
    """Ranges low < n <= high, at most `most` of them, of about equal weight."""
    cumulative = weights.cumsum()
    if len(notable := np.flatnonzero(weights > 1e-12)) <= most:
        cuts = notable[:-1] + 1
    else:
        cuts = np.searchsorted(cumulative - weights / 2, cumulative[-1] * np.arange(1, most) / most)
    edges = np.unique([0, *cuts, len(weights)])
    low, high = edges[:-1], edges[1:]
    weighty = cumulative[high - 1] > np.append(0, cumulative)[low]
    return low[weighty], high[weighty]


def _process(task: Task) -> Absorbing:
    assert isinstance(task.process, Absorbing)
    return task.process
