"""A string of varying length has probability p(length) p(x | length). This is the first factor."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from unnoise.model.probability import draw


@dataclass(frozen=True)
class Lengths:
    probabilities: Tensor | None = None
    """[labels + 1, longest]: column i is length i + 1, and the last row is for no label.

    Without them, scores are conditional on length, and a sample is as long as it may be.
    """

    @classmethod
    def fit(cls, lengths: Tensor, label: Tensor, longest: int, labels: int) -> "Lengths":
        """A smoothed histogram for each label, in which every length from 1 to `longest` is possible."""
        groups = [*(lengths[label == index] for index in range(labels)), lengths]
        counts = torch.stack([(group - 1).bincount(minlength=longest) for group in groups]).double()
        # Lengths seen just once show how often a new one turns up (Good-Turing), and about where.
        reach = max(1.0, float(lengths.double().std(correction=0)) / 2)
        steps = torch.arange(longest, dtype=torch.float64)
        nearby = (-(steps[:, None] - steps).abs() / reach).softmax(-1)
        smoothed = counts + 2 * (counts == 1).double() @ nearby + 0.02 / longest
        return cls(smoothed / smoothed.sum(-1, keepdim=True))

    def nll(self, length: int, label: int | None) -> float:
        return 0.0 if self.probabilities is None else 0 - math.log(self._row(label)[length - 1])

    def draw(self, shortest: Tensor, longest: Tensor, label: int | None, u: Tensor) -> Tensor:
        if self.probabilities is None:
            return longest
        lengths = torch.arange(1, self.probabilities.shape[1] + 1)
        return draw(self._row(label) * ((lengths >= shortest[:, None]) & (lengths <= longest[:, None])), u) + 1

    def _row(self, label: int | None) -> Tensor:
        assert self.probabilities is not None
        return self.probabilities[-1 if label is None else label]
