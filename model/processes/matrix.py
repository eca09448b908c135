"""Corruption by the user's own Markov matrix."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from unnoise.errors import InvalidRequest
from unnoise.model.arguments import number_table
from unnoise.model.processes.dense import DenseProcess, reachable


class Matrix(DenseProcess):
    """Q_t = (1 - beta_t) I + beta_t M, for a row-stochastic M with one stationary distribution."""

    name = "matrix"
    options = ("matrix",)

    def __init__(self, symbols: int, timesteps: int, matrix: Any = None) -> None:
        self.matrix = number_table("matrix", matrix)
        _check_stochastic(self.matrix, symbols)
        super().__init__(symbols, timesteps, len(self.matrix))
        self._moves = self.matrix / self.matrix.sum(-1, keepdim=True)
        self.stationary = _stationary(self._moves)

    @cached_property
    def fastest_beta(self) -> float:
        # Past this a mode overshoots: a bit that always flips loses nothing.
        return 1 / max(1.0, 1 - float(torch.linalg.eigvals(self._moves).real.min()))

    def step_matrices(self, betas: Tensor) -> Tensor:
        beta = betas[:, None, None]
        return (1 - beta) * torch.eye(self.states, dtype=torch.float64) + beta * self._moves


def _check_stochastic(matrix: Tensor, symbols: int) -> None:
    rows, columns = matrix.shape
    if rows != columns or rows < symbols:
        raise InvalidRequest(
            f"matrix is {rows} x {columns}; it must be square, with a row for each of {symbols} symbols"
        )
    if (matrix < 0).any():
        row, column = (matrix < 0).nonzero()[0].tolist()
        raise InvalidRequest(f"matrix is not stochastic: the entry in row {row}, column {column} (from 0) is negative")
    error = (matrix.sum(-1) - 1).abs()
    if error.max() > 1e-6:
        row = int(error.argmax())
        hint = "; its columns do, so transpose it" if (matrix.sum(0) - 1).abs().max() <= 1e-6 else ""
        raise InvalidRequest(
            f"matrix is not stochastic: row {row} (from 0) sums to {matrix[row].sum():.7g}, not 1{hint}"
        )


def _stationary(moves: Tensor) -> Tensor:
    """pi is unique just when some states can be reached from all; it is exactly zero on the others."""
    reach = reachable(moves)
    recurrent = reach.all(0)
    if not recurrent.any():
        first, second = (reach.float() @ reach.float().T == 0).nonzero()[0].tolist()
        raise InvalidRequest(
            f"matrix has no single stationary distribution: chains from states {first} and {second} never meet"
        )
    # The Grassmann-Taksar-Heyman elimination never subtracts, so even tiny probabilities come out right.
    closed = moves[recurrent][:, recurrent]
    for last in range(len(closed) - 1, 0, -1):
        closed[:last, last] /= closed[last, :last].sum()
        closed[:last, :last] += closed[:last, last, None] * closed[last, :last]
    weights = closed.new_ones(len(closed))
    for state in range(1, len(closed)):
        weights[state] = weights[:state] @ closed[:state, state]
    return moves.new_zeros(len(moves)).masked_scatter(recurrent, weights / weights.sum())
