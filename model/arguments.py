"""Checks on the arguments of the tensor-level interface."""

from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from unnoise.errors import InvalidRequest, quote


def whole_number(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most}"
        raise InvalidRequest(f"{name} must be a whole number, {allowed}, not {quote(value)}")
    return int(value)


def number_table(name: str, value: Any, dimensions: int = 2) -> Tensor:
    """A private float64 copy of an array of finite numbers."""
    if value is None:
        raise InvalidRequest(f"{name} is required for this process")
    try:
        table = torch.as_tensor(value, dtype=torch.float64).detach().cpu().clone()
    except (TypeError, ValueError, RuntimeError):
        table = torch.empty(0)
    if table.dim() != dimensions or not table.numel() or not table.isfinite().all():
        raise InvalidRequest(f"{name} must be a {dimensions}-dimensional array of finite numbers")
    return table
