"""The elbo and importance sampling for any process."""

import numpy as np
import torch
from torch import Tensor

from unnoise.model.probability import draw
from unnoise.model.run import Ints
from unnoise.model.scoring.probe import Estimator, Ledger, Probe, Replicates, Task
from unnoise.model.scoring.statistics import plan_replicates
from unnoise.model.terms import corrupt_for_term, step_chances


def elbo(task: Task) -> Estimator:
    """A replicate takes every step once, or if there are too many, one from each of equally likely strata."""
    process, grid, steps = task.process, task.grid, len(task.grid) - 1
    length, count = task.tokens.shape[1], len(task.scored)
    replicates, strata = plan_replicates(task.draws, steps)
    chances = step_chances(process, torch.from_numpy(grid))
    is_scored = torch.from_numpy(np.isin(np.arange(length), task.scored))
    ledger = Ledger(task, replicates)
    for block in task.blocks(replicates * strata, 1):
        replicate, stratum = np.divmod(np.arange(block.start, block.stop), strata)
        u = torch.from_numpy(task.rng.random((len(stratum), length + 3)))
        step, weight = stratum, torch.ones(())
        if strata < steps:
            step = draw(chances, (torch.from_numpy(stratum) + u[:, 0]) / strata).numpy()
            weight = 1 / (strata * chances[step])
        x0 = torch.from_numpy(task.tokens)[:, None].expand(-1, len(step), -1)
        xt, noise_weight = corrupt_for_term(process, x0, is_scored, torch.from_numpy(grid[step]), u[:, 1:])
        cost = yield _term_probe(task, task.with_context(xt), grid[step + 1], grid[step])
        row, column = np.indices((len(step), count)).reshape(2, -1)
        ledger.add(
            cost * (weight * noise_weight).numpy()[:, row], replicate[row], column, 1.0 * (step[row] == steps - 1)
        )
    return ledger.close(exact=False)


def importance(task: Task) -> Estimator:
    """Each replicate is -log p/q along one whole forward path. All steps count, since staying put has a price too."""
    process, (members, length) = task.process, task.tokens.shape
    rising = task.grid[::-1].tolist()
    costs = np.zeros((members, task.draws, len(task.scored)))
    for paths in task.blocks(task.draws, 1):
        size = paths.stop - paths.start
        x = torch.from_numpy(task.tokens)[:, None].expand(-1, size, -1)
        for block in task.blocks(len(rising) - 1, size):
            s, t, states = rising[block], rising[block.start + 1 : block.stop + 1], [x]
            for start, end in zip(s, t, strict=True):
                u = torch.from_numpy(task.rng.random((size, length))).expand(x.shape)
                states.append(x := process.corrupt(x, start, end, u))
            path = task.with_context(torch.cat(states, 1))
            cost = yield _path_probe(task, path[:, :-size], path[:, size:], np.repeat(s, size), np.repeat(t, size))
            costs[:, paths] += cost.reshape(members, len(s), size, -1).sum(1)
        costs[:, paths] -= process.stationary[x[..., task.scored]].log().numpy()
    return Replicates(costs)


def _term_probe(task: Task, xt: Ints, s: Ints, t: Ints) -> Probe:
    row, position = _every_entry(task, len(t))

    def term(logits: Tensor, member: Ints, entry: Ints) -> Tensor:
        at, where = row[entry], position[entry]
        parts = task.tokens[member, where], xt[member, at, where], s[at], t[at]
        return task.process.term(logits, *map(torch.from_numpy, parts))

    return Probe(xt, _shown_time(task, t), row, position, term)


def _path_probe(task: Task, xs: Ints, xt: Ints, s: Ints, t: Ints) -> Probe:
    row, position = _every_entry(task, len(t))

    def step_cost(logits: Tensor, member: Ints, entry: Ints) -> Tensor:
        # log q(x_t | x_s) - log p(x_s | x_t), in which Q_{s,t} cancels.
        log_w, at, where = logits.log_softmax(-1), row[entry], position[entry]
        later, earlier = (
            task.process.log_marginal(log_w, torch.from_numpy(x[member, at, where]), torch.from_numpy(time[at]))
            for x, time in ((xt, t), (xs, s))
        )
        return torch.where(earlier.isfinite(), later - earlier, torch.inf)

    return Probe(xt, _shown_time(task, t), row, position, step_cost)


def _every_entry(task: Task, rows: int) -> tuple[Ints, Ints]:
    return np.arange(rows).repeat(len(task.scored)), np.tile(task.scored, rows)


def _shown_time(task: Task, t: Ints) -> Ints:
    """One t for all rows where the denoiser ignores it, so that equal rows are evaluated once."""
    return t if task.uses_time else np.ones_like(t)
