"""The training loss: an unbiased draw of the bound, plus the paper's optional cross-entropy."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from unnoise.model.chain import Chain
from unnoise.model.probability import draw
from unnoise.model.run import PAD
from unnoise.model.terms import corrupt_for_term, step_chances


def batch_loss(
    chain: Chain,
    tokens: Tensor,
    label: Tensor,
    generator: torch.Generator | None,
    *,
    hybrid: float = 0.0,
    position_share: float = 1.0,
    damping: float = 0.0,
) -> Tensor:
    """Nats summed over `tokens` [B, L], which may be padded: sum over t of (term_t + hybrid * cross-entropy_t).

    The prior term is left out, since no denoiser can change it. The published values of `hybrid` apply as they are.
    Only a random `position_share` of the terms is computed, which keeps the mean.

    `damping` is for a mask. It lowers the weight of rows with few masks, whose rare, heavy terms make most of the
    gradient's noise. The loss is then no bound, but the best denoiser is the same.
    """
    process, (count, length), device = chain.process, tokens.shape, tokens.device
    u = torch.rand(count, length + 3, dtype=torch.float64, generator=generator)
    strata = (torch.randperm(count, generator=generator) + u[:, 0]) / count
    chances = step_chances(process, torch.arange(process.timesteps, -1, -1))
    step = draw(chances, strata)
    t = (process.timesteps - step).to(device)

    real, x0 = tokens != PAD, tokens.clamp(min=0)
    xt, weight = corrupt_for_term(process, x0, real, t, u[:, 1:].to(device))
    weight = weight / (chances[step].to(device) * position_share)
    if damping:
        masked = process.change_chance(x0[:, 0], t)
        weight = weight * (1 + 2 * damping) * masked / (masked + damping)
    counted = real & process.can_move(xt)
    if position_share < 1:
        counted &= (torch.rand(count, length, generator=generator) < position_share).to(device)
    row, position = counted.nonzero(as_tuple=True)
    logits = chain._logits(xt.where(real, PAD), t, label, row, position)
    seen = xt[row, position]
    log_w = process.from_posterior(logits, seen, t[row]) if chain.predicts == "posterior" else logits
    cost = process.term(log_w, x0[row, position], seen, t[row] - 1, t[row])
    if hybrid:
        cost = cost + hybrid * cross_entropy(logits.float(), x0[row, position], reduction="none")
    return (weight[row] * cost).sum().float()
