"""Schedules: beta_t for t = 1..T, as in Austin et al. 2021, appendix A.7."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from unnoise.errors import InvalidRequest, quote
from unnoise.model.arguments import number_table
from unnoise.model.processes.base import Process


def linear(process: Process, start: Any = None, stop: Any = None) -> Tensor:
    """From `start` to `stop`. With the two equal, beta is constant."""
    ends = [usual if end is None else end for end, usual in zip((start, stop), process.linear_range, strict=True)]
    for name, end in zip(("start", "stop"), ends, strict=True):
        if not (isinstance(end, Real) and 0 < float(end) <= process.beta_limit):
            raise InvalidRequest(f"{name} must be above 0 and at most {process.beta_limit:g}, not {quote(end)}")
    return torch.linspace(float(ends[0]), float(ends[1]), process.timesteps, dtype=torch.float64)


def cosine(process: Process) -> Tensor:
    """abar_t follows a cosine that is not squared (Hoogeboom et al. 2021)."""
    share = torch.arange(process.timesteps + 1, dtype=torch.float64) / process.timesteps
    f = torch.cos((share + 0.008) / 1.008 * math.pi / 2)
    return (1 - f[1:] / f[:-1]).clamp(max=0.999)


def inverse(process: Process) -> Tensor:
    """beta_t = 1 / (T - t + 1), so that abar_t = 1 - t / T (Sohl-Dickstein et al. 2015)."""
    return 1 / torch.arange(process.timesteps, 0, -1, dtype=torch.float64)


def mutual_information(process: Process, counts: Any = None) -> Tensor:
    """I(x_t; x_0) = (1 - t / T) H(x_0), for symbols as frequent as `counts` (by default, equally)."""
    weights = torch.ones(process.symbols).double() if counts is None else number_table("counts", counts, dimensions=1)
    if len(weights) != process.symbols or (weights < 0).any() or (weights > 0).sum() < 2:
        raise InvalidRequest(f"counts must be {process.symbols} numbers, none negative and at least two positive")
    return process.even_information_betas(weights / weights.sum())


SCHEDULES: dict[str, Callable[..., Tensor]] = {
    schedule.__name__: schedule for schedule in (linear, cosine, inverse, mutual_information)
}
SCHEDULE_OPTIONS = {"linear": ("start", "stop"), "mutual_information": ("counts",)}
