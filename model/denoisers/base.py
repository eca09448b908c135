"""What the built-in denoisers offer beyond being callable."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Shape(NamedTuple):
    """What the data and the process fix about a denoiser."""

    symbols: int
    states: int
    length: int
    timesteps: int
    labels: int


class Network(nn.Module, ABC):
    """A denoiser that takes padded rows, and runs its output layer only where logits are wanted."""

    @abstractmethod
    def logits_at(self, xt: Tensor, t: Tensor, row: Tensor, position: Tensor, label: Tensor | None = None) -> Tensor:
        """[places, symbols], for xt [B, L] in which a negative token is padding that no result depends on."""

    def forward(self, xt: Tensor, t: Tensor, label: Tensor | None = None) -> Tensor:
        row, position = torch.ones_like(xt).nonzero(as_tuple=True)
        return self.logits_at(xt, t, row, position, label).unflatten(0, xt.shape)
