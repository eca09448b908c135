"""Muon (Jordan et al. 2024) for the hidden matrices, and AdamW for the rest."""

from collections import defaultdict

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
WEIGHT_DECAY = 0.1


class Optimiser:
    """Torch's own Muon works in bfloat16, which most CPUs only emulate, and takes one matrix at a time."""

    def __init__(self, network: nn.Module) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        rest: list[Tensor] = []
        for name, weight in network.named_parameters():
            hidden = name.startswith("blocks.") and name.endswith(".weight") and weight.dim() == 2
            (by_shape[weight.shape] if hidden else rest).append(weight)
        self._stacks = [(group, group[0].new_zeros(len(group), *shape)) for shape, group in by_shape.items()]
        self._adam = torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0.01, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for weights, momentum in self._stacks:
            gradient = torch.stack([torch.zeros_like(w) if w.grad is None else w.grad for w in weights])
            updates = _orthogonalise(gradient.lerp(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM))
            for weight, update in zip(weights, updates, strict=True):
                # Scaled to the size of an AdamW update, so that one rate serves both.
                weight.mul_(1 - rate * WEIGHT_DECAY).sub_(update, alpha=rate * 0.2 * max(weight.shape) ** 0.5)


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Newton-Schulz steps that bring the singular values of each of [n, rows, columns] near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
