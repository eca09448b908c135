"""From independent replicates to a number with an honest error bar."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from unnoise.model.run import Floats

REPLICATES = 16
FEWEST_FOR_STDERR = 8
"""With fewer replicates, their spread says too little of the error to be worth reporting."""


def plan_replicates(draws: int, finest: int) -> tuple[int, int]:
    """(replicates, strata in each), where `finest` strata are all there can be. Their product is under 2 * draws."""
    if draws < FEWEST_FOR_STDERR and draws <= finest:  # no error bar can be had, so all goes to precision
        return 1, draws
    strata = finest if finest * 12 < 2 * draws else min(finest, max(1, draws // REPLICATES))
    return max(math.ceil(draws / strata), min(12, draws)), strata


@dataclass(frozen=True)
class Estimate:
    """The cost of one input, or of one window of it."""

    per_position: Floats
    left_out: Floats | None
    """The estimate without each replicate in turn, for the jackknife; None where nothing is random."""
    effective_paths: float | None = None


@dataclass
class Total:
    """An input's cost over its windows, whose errors are independent."""

    windows: list[Estimate] = field(default_factory=list)
    terms: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def nll(self) -> float:
        return float(sum(window.per_position.sum() for window in self.windows))

    @property
    def stderr(self) -> float | None:
        return _combined(_jackknife(window.left_out) for window in self.windows)

    @property
    def effective_paths(self) -> float:
        return min((window.effective_paths or math.inf for window in self.windows), default=math.inf)

    def stderr_of_difference(self, other: "Total", paired: bool) -> float | None:
        if not paired:
            return _combined([self.stderr, other.stderr])
        return _combined(_paired_error(*pair) for pair in zip(self.windows, other.windows, strict=True))


def average(costs: Floats, exact: bool) -> Estimate:
    """The mean of replicates [replicates, positions]."""
    totals = costs.sum(1)
    with np.errstate(invalid="ignore"):
        return Estimate(costs.mean(0), None if exact else (totals.sum() - totals) / max(len(totals) - 1, 1))


def average_weights(costs: Floats, exact: bool) -> Estimate:
    """Minus the log of the mean of exp(-cost) over paths [paths, positions], all in log space."""
    log_weights, paths = -costs.sum(1), len(costs)
    if exact or paths == 1 or not np.isfinite(log_weights.max()):
        return average(costs, exact)
    before = np.logaddexp.accumulate(np.append(-np.inf, log_weights))
    after = np.logaddexp.accumulate(np.append(-np.inf, log_weights[::-1]))[::-1]
    share = np.exp(log_weights - before[-1])
    # Positions take their cost under the paths' weights, and equal parts of what the unevenness of those adds.
    per_position = share[share > 0] @ costs[share > 0]
    per_position += (math.log(paths) - before[-1] - per_position.sum()) / costs.shape[1]
    left_out = math.log(paths - 1) - np.logaddexp(before[:-1], after[1:])
    return Estimate(per_position, left_out, float(1 / (share @ share)))


def _jackknife(left_out: Floats | None) -> float | None:
    if left_out is None:
        return 0.0
    if len(left_out) < FEWEST_FOR_STDERR or not np.isfinite(left_out).all():
        return None
    return float(math.sqrt(len(left_out) - 1) * (left_out - left_out[0]).std())


def _paired_error(first: Estimate, second: Estimate) -> float | None:
    if first.left_out is None or second.left_out is None:
        return _combined([_jackknife(first.left_out), _jackknife(second.left_out)])
    with np.errstate(invalid="ignore"):
        return _jackknife(first.left_out - second.left_out)


def _combined(errors: Iterable[float | None]) -> float | None:
    known = [math.nan if error is None else error for error in errors]
    return None if math.isnan(total := math.hypot(*known)) else total
