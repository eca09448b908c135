"""From independent replicates to a number with an honest error bar."""

import math
from dataclasses import dataclass

import numpy as np

from unnoise.model.run import Floats

REPLICATES = 16
FEWEST_FOR_STDERR = 8
"""With fewer replicates, their spread says too little of the error to be worth reporting."""


def plan_replicates(draws: int, finest: int) -> tuple[int, int]:
    """(replicates, strata in each), where `finest` strata are all there can be. Their product is under 2 * draws."""
    strata = finest if finest * 12 < 2 * draws else min(finest, max(1, draws // REPLICATES))
    return max(math.ceil(draws / strata), min(12, draws)), strata


@dataclass(frozen=True)
class Estimate:
    per_position: Floats
    left_out: Floats | None
    """The estimate without each replicate in turn, for the jackknife; None where nothing is random."""
    effective_paths: float | None = None

    @property
    def nll(self) -> float:
        return float(self.per_position.sum())

    @property
    def stderr(self) -> float | None:
        return _jackknife(self.left_out)

    def stderr_of_difference(self, other: "Estimate", paired: bool) -> float | None:
        if paired and self.left_out is not None and other.left_out is not None:
            with np.errstate(invalid="ignore"):
                return _jackknife(self.left_out - other.left_out)
        return None if self.stderr is None or other.stderr is None else math.hypot(self.stderr, other.stderr)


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
