"""The truncated discretised logistic head, for ordered symbols (Austin et al. 2021, appendix A.8)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from unnoise.model.run import Floats, Ints

LOGISTIC_OUTPUTS = 4


def logistic_logits(loc: Tensor, log_scale: Tensor, symbols: int) -> Tensor:
    """Logits [..., symbols]: the log mass that a logistic at `loc` puts in each of equal bins centred on -1..1.

    The scale is exp(log_scale - 2). The softmax renormalises, so the end bins do not collect the tails.
    """
    sharpness = (2 - log_scale[..., None]).exp()
    half = 1 / (symbols - 1)
    edges = torch.linspace(-1 - half, 1 + half, symbols + 1, dtype=loc.dtype, device=loc.device)
    edges = (edges - loc[..., None]) * sharpness
    # sigmoid(high) - sigmoid(low) = sigmoid(high) sigmoid(-low) (1 - exp(low - high)), which holds far out in either
    # tail. A bin shares its edges with its neighbours, and log sigmoid(-x) = log sigmoid(x) - x.
    below = logsigmoid(edges)
    return (below[..., :-1] - edges[..., :-1]).add_(below[..., 1:]).add_((-(-2 * half * sharpness).expm1()).log())


@dataclass(frozen=True)
class Logistic:
    """A prediction at each of some places. It can be drawn from as it is; indexed, it gives those places' logits."""

    parameters: Tensor
    """[places, 4]: the location, the log scale, and a bonus to the logit of each end level.

    Real levels pile up at the ends, in a black background or a blown highlight, which no logistic can follow.
    """
    symbols: int

    @classmethod
    def of(cls, output: Tensor, xt: Tensor, symbols: int) -> "Logistic":
        """From a network's outputs [places, 4], of which the first is a shift from x_t."""
        level = torch.where(xt < symbols, 2 * xt / (symbols - 1) - 1, 0)
        loc, log_scale = (level + output[:, 0]).tanh(), output[:, 1].clamp(-10, 10)
        return cls(torch.column_stack([loc, log_scale, 4 * output[:, 2:]]), symbols)

    def __len__(self) -> int:
        return len(self.parameters)

    def __getitem__(self, places: slice | Tensor | Ints) -> Tensor:
        own = self.parameters[places]
        ends = torch.arange(0, self.symbols, self.symbols - 1, device=own.device)
        return logistic_logits(own[:, 0], own[:, 1], self.symbols).index_add_(-1, ends, own[:, 2:])

    def draw(self, places: Ints, u: Floats) -> Ints:
        """A symbol for each place, by the inverse of the distribution function. -1 where that is not finite."""
        centre, width, low_end, inner, *tails = self._terms.take(places, 1)
        with np.errstate(all="ignore"):
            share = (u - low_end) / inner
            below, above = ((1 - share) * low + share * high for low, high in (tails[:2], tails[2:]))
            level = np.fmax(np.fmin(centre + width * np.log(below / above), self.symbols - 2), 1)
        level = np.where(u < low_end, 0, np.where(share < 1, level, self.symbols - 1))
        return np.where(np.isfinite(centre + low_end + inner), level, -1).astype(np.int64)

    @cached_property
    def _terms(self) -> Floats:
        """Per place: the logistic's centre and scale in bins, the chances of level 0 and of the inner levels, and the
        logistic's mass below, and then above, each edge of the inner levels."""
        parameters, bins = self.parameters.double().T, self.symbols
        centre, width = (parameters[0] + 1) * (bins - 1) / 2 + 0.5, (parameters[1] - 2).exp() * (bins - 1) / 2
        edges = (torch.tensor([0, 1, bins - 1, bins])[:, None] - centre) / width
        below, above = edges.sigmoid(), (-edges).sigmoid()
        masses = below[1:] * above[:-1] * -(edges[:-1] - edges[1:]).expm1()
        masses[::2] *= parameters[2:].exp()
        return torch.cat([centre[None], width[None], masses[:2] / masses.sum(0), below[1:3], above[1:3]]).numpy()


Prediction = Tensor | Logistic
"""Logits [places, symbols], or what makes them. `prediction[:]` is always the logits."""
