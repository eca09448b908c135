"""Processes for ordered symbols, such as grey levels, in which a token moves to nearby levels."""

import torch
from torch import Tensor

from unnoise.model.arguments import whole_number
from unnoise.model.processes.dense import DenseProcess, fill_diagonal


def _by_distance(kernel: Tensor) -> Tensor:
    """Matrices whose off-diagonal entry [i, j] is `kernel[:, |i - j|]`. What falls off either end stays put."""
    both_ways = torch.cat([kernel.flip(1), kernel[:, 1:]], 1)
    return fill_diagonal(both_ways.unfold(1, kernel.shape[1], 1).flip(1))


class Gaussian(DenseProcess):
    """Q[i, j] = g(|i - j|) / Z, where g(n) = exp(-4 n^2 / ((K - 1)^2 beta)) and Z sums g over -(K - 1)..K - 1.

    Z is the same for every row, which keeps Q symmetric and pi uniform. `band` cuts g off beyond that distance.
    """

    name = "gaussian"
    options = ("band",)
    hybrid = 0.001
    linear_range = (1e-4, 0.02)
    beta_limit = 100.0  # a variance, not a probability

    def __init__(self, symbols: int, timesteps: int, band: int | None = None) -> None:
        super().__init__(symbols, timesteps)
        self.band = None if band is None else whole_number("band", band)

    @property
    def default_schedule(self) -> str:
        paper_mixes = self.symbols >= 16 and self.timesteps >= 1000 and self.band is None
        return "linear" if paper_mixes else "mutual_information"

    def step_matrices(self, betas: Tensor) -> Tensor:
        distance = torch.arange(self.symbols, dtype=torch.float64)
        g = (-4 * (distance / (self.symbols - 1)) ** 2 / betas[:, None]).exp()
        if self.band is not None:
            g[:, self.band + 1 :] = 0
        return _by_distance(g / (2 * g.sum(-1, keepdim=True) - 1))


class Band(DenseProcess):
    """Q[i, j] = beta / K for 0 < |i - j| <= band, with no wrap-around."""

    name = "band"
    options = ("band",)

    def __init__(self, symbols: int, timesteps: int, band: int | None = None) -> None:
        super().__init__(symbols, timesteps)
        self.band = max(1, symbols // 4) if band is None else whole_number("band", band)

    def step_matrices(self, betas: Tensor) -> Tensor:
        return _by_distance(betas[:, None] / self.symbols * (torch.arange(self.symbols) <= self.band))
