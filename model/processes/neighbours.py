"""Corruption along a nearest-neighbour graph of symbol embeddings."""

from typing import Any

import torch
from torch import Tensor

from unnoise.errors import InvalidRequest
from unnoise.model.arguments import number_table, whole_number
from unnoise.model.processes.dense import DenseProcess, fill_diagonal, reachable


class Neighbours(DenseProcess):
    """Q_t = expm(alpha_t R), where the rate matrix R joins each symbol to its k nearest by cosine similarity.

    alpha_t = -log(1 - beta_t) / gap, with R's spectral gap: so the slowest mode fades by 1 - beta_t, and a schedule
    that mixes a uniform chain mixes this one. Without `k`, it is the least from 5 up that joins all the symbols.
    """

    name = "neighbours"
    options = ("embeddings", "k")

    def __init__(self, symbols: int, timesteps: int, embeddings: Any = None, k: int | None = None) -> None:
        super().__init__(symbols, timesteps)
        self.embeddings = number_table("embeddings", embeddings)
        if len(self.embeddings) != symbols:
            raise InvalidRequest(
                f"embeddings has {len(self.embeddings)} rows; it needs one for each of {symbols} symbols"
            )
        norms = self.embeddings.norm(dim=-1, keepdim=True)
        if (norms == 0).any():
            raise InvalidRequest(f"row {int(norms.argmin())} of embeddings is all zeros, so it has no direction")
        unit = self.embeddings / norms
        # Rounded, so that symbols at equal distance are ranked alike on every machine.
        similarity = (unit @ unit.T).round(decimals=12).fill_diagonal_(-torch.inf)
        rank = similarity.argsort(descending=True, stable=True).argsort()
        apart = rank.minimum(rank.T)

        asked = min(5, symbols - 1) if k is None else whole_number("k", k, most=symbols - 1)
        self.k = next(enough for enough in range(asked, symbols) if reachable(apart < enough).all())
        if k is not None and self.k > asked:
            raise InvalidRequest(
                f"with k = {k} the symbols fall into groups that never meet, so there is no single stationary "
                f"distribution; k = {self.k} joins them"
            )
        near = (rank < self.k).double()
        adjacency = (near + near.T) / (2 * self.k)
        self.rate = adjacency - adjacency.sum(-1).diag()
        decay, self._modes = torch.linalg.eigh(-self.rate)
        self.gap = float(decay[1])
        self._decay = decay / self.gap
        self._decay[0] = 0

    def step_matrices(self, betas: Tensor) -> Tensor:
        fading = (1 - betas[:, None, None]) ** self._decay
        return fill_diagonal(((self._modes * fading) @ self._modes.T).clamp(min=0))
