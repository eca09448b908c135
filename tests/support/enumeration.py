"""Exact answers for small models, by summing over every state. Only one-step matrices come from the product."""

from functools import reduce
from itertools import pairwise, product

import numpy as np
import torch
from scipy import stats

from unnoise.model import D3PM, make_process
from unnoise.model.processes import PROCESSES

CYCLE = [[0.1, 0.7, 0.2], [0.1, 0.3, 0.6], [0.8, 0.0, 0.2]]
PROCESS_NAMES = sorted(PROCESSES)


def small_process(name, symbols=3, timesteps=6, **options):
    rng = np.random.default_rng(symbols)
    own = {
        "neighbours": {"embeddings": rng.normal(size=(symbols, 3))},
        "matrix": {"matrix": CYCLE if symbols == 3 else rng.dirichlet(np.ones(symbols), symbols)},
    }
    return make_process(name, symbols, timesteps, **own.get(name, {}), **options)


def table_chain(process, length=2, uses_time=True, seed=0, table=None, scale=1.0):
    """A denoiser with logits of its own for every (t, x_t)."""
    if table is None:
        shape = process.timesteps if uses_time else 1, process.states**length, length, process.symbols
        table = scale * np.random.default_rng(seed).normal(size=shape)
    table, place = torch.tensor(table, dtype=torch.float64), process.states ** torch.arange(length - 1, -1, -1)
    return D3PM(process, lambda xt, t: table[(t - 1) * uses_time, xt @ place], length, uses_time)


class Exact:
    """Matrices here run over whole rows: every tuple of states, in lexical order."""

    def __init__(self, chain, steps=None):
        process, steps = chain.process, steps or chain.process.timesteps
        self.chain, self.grid = chain, [k * process.timesteps // steps for k in range(steps + 1)]
        self.rows = np.array(list(product(range(process.states), repeat=chain.length)))
        self.is_clean = (self.rows < process.symbols).all(1)
        self.inputs = self.rows[self.is_clean]
        self._steps = [process.transition(t, t + 1).numpy() for t in range(process.timesteps)]
        self.prior = self._whole(process.stationary.numpy())

    def forward(self, s, t):
        return reduce(np.matmul, self._steps[s:t], np.eye(self.chain.process.states))

    def reverse(self, s, t):
        """[x_t, x_s]."""
        w = self.chain.denoiser(torch.from_numpy(self.rows), torch.full((len(self.rows),), t)).softmax(-1).numpy()
        each = _normalised(self.forward(s, t).T[self.rows] * (w @ self.forward(0, s)[: w.shape[-1]]))
        return np.array([reduce(np.kron, positions) for positions in each])

    def marginal(self, t, start=None, first_t=None):
        p, grid = self.prior if start is None else start, self.grid
        for s, later in reversed(list(pairwise(grid))):
            if s >= t and later <= (first_t or later):
                p = p @ self.reverse(s, later)
        return p

    def probabilities(self):
        return self.marginal(0)[self.is_clean]

    def bounds(self):
        """E_q[log q(x_1..T | x_0) - log p(x_0..T)] for each input, term by term of that sum."""
        qbar = lambda t: self._whole(self.forward(0, t))[self.is_clean]  # noqa: E731
        total = -_expected_log(qbar(self.grid[-1]), self.prior).sum(1)
        for s, t in pairwise(self.grid):
            step = self._whole(self.forward(s, t))
            joint = qbar(s)[:, :, None] * step
            total += (_expected_log(joint, step) - _expected_log(joint, self.reverse(s, t).T)).sum((1, 2))
        return total

    def counts(self, samples):
        place = self.chain.process.states ** np.arange(self.chain.length - 1, -1, -1)
        return np.bincount(np.asarray(samples) @ place, minlength=len(self.rows))

    def _whole(self, each):
        return reduce(np.kron, [each] * self.chain.length)


def assert_follows(counts, probabilities):
    """By a chi-square test, with the rarest outcomes pooled."""
    counts, expected = np.asarray(counts), np.asarray(probabilities) * int(sum(counts))
    assert not counts[expected == 0].any()
    pool = np.where(expected < 10, expected.argmax(), np.arange(len(counts)))
    counts, expected = (np.bincount(pool, each)[np.unique(pool)] for each in (counts, expected))
    assert len(counts) == 1 or stats.chisquare(counts, expected).pvalue > 1e-4


def _normalised(weights):
    total = weights.sum(-1, keepdims=True)
    return weights / np.where(total > 0, total, 1)


def _expected_log(weight, p):
    with np.errstate(divide="ignore"):
        return weight * np.log(np.where(weight > 0, p, 1))
