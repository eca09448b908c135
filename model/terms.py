"""Unbiased draws of the bound's terms, for training and for scoring alike.

The bound sums, over steps and positions, the expectation of `Process.term`. Both the step and x_t are drawn from
proposals that visit the rare, costly cases more often, and weighted back.
"""

import torch
from torch import Tensor

from unnoise.model.processes import Process


def step_chances(process: Process, grid: Tensor) -> Tensor:
    """The chance of drawing each step of a descending `grid`: mostly by the information that the step destroys."""
    lost = process.information_left[grid].diff().clamp(min=0)
    even = torch.full_like(lost, 1 / len(lost))
    if lost.sum() <= 0:
        return even
    return lost / lost.sum() if process.masks else 0.8 * lost / lost.sum() + 0.2 * even


def corrupt_for_term(process: Process, x0: Tensor, scored: Tensor, t: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
    """Draw x_t [..., L] and its weight [...], for times t [...] and uniforms u [..., L + 2].

    At small t a row is seldom changed at all, and costs much when it is. So with chance f, one of the `scored`
    positions is made to change. The weight is q(x_t | x_0) over that mixture, which keeps the mean exact.
    """
    u_token, u_force, u_focus = u[..., :-2], u[..., -2], u[..., -1]
    t = t[..., None]
    chance = process.change_chance(x0, t)
    # Under a mask an unchanged row costs nothing, so every row may be forced.
    force = torch.ones_like(u_force) if process.masks else (1 - chance * scored).prod(-1) / 2
    count = scored.sum(-1)
    focus = scored & (scored.cumsum(-1) == (u_focus * count).long()[..., None] + 1) & (u_force < force)[..., None]
    xt = process.corrupt(x0, 0, t, torch.where(focus, u_token * chance, u_token))
    boost = torch.where(chance > 0, (xt != x0) / chance, 1).where(scored, 0).sum(-1) / count
    return xt, 1 / (1 - force + force * boost)
