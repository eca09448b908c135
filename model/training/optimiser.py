"""Muon (Jordan et al. 2024) for the hidden matrices, and AdamW for the rest."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
BETAS = 0.9, 0.99


class Optimiser:
    """Torch's own Muon always works in bfloat16, which many CPUs only emulate, and takes one matrix at a time.

    `state` holds every tensor that a resumed run needs.
    """

    def __init__(self, network: nn.Module, weight_decay: float, muon: bool, dtype: torch.dtype) -> None:
        self._weight_decay, self._dtype = weight_decay, dtype
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        decayed: list[Tensor] = []
        free: list[Tensor] = []
        for name, parameter in network.named_parameters():
            is_matrix = name.endswith(".weight") and parameter.dim() > 1
            hidden = is_matrix and name.startswith("blocks.") and ".steer." not in name
            (by_shape[parameter.shape] if muon and hidden else decayed if is_matrix else free).append(parameter)
        self._stacks = [(group, group[0].new_zeros(len(group), *shape).flatten(2)) for shape, group in by_shape.items()]
        groups: list[dict[str, Any]] = [{"params": free}, {"params": decayed}]
        groups[1]["weight_decay"] = weight_decay / (10 if muon else 1)
        self._adam = torch.optim.AdamW(groups, betas=BETAS, weight_decay=0, fused=True)

        self.state = {f"muon.{index}": momentum for index, (_, momentum) in enumerate(self._stacks)}
        for index, weight in enumerate(decayed + free):
            moments = {"exp_avg": torch.zeros_like(weight), "exp_avg_sq": torch.zeros_like(weight)}
            self._adam.state[weight] = {"step": weight.new_zeros(()), **moments}
            self.state |= {f"adam.{index}.{key}": value for key, value in self._adam.state[weight].items()}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for group in self._adam.param_groups:
            group["lr"] = rate
        self._adam.step()
        for weights, momentum in self._stacks:
            gradient = torch.stack([torch.zeros_like(w) if w.grad is None else w.grad for w in weights]).flatten(2)
            direction = gradient.lerp(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
            # Scaled to the size of an AdamW update, so that one rate serves both.
            size = rate * 0.2 * max(momentum.shape[1:]) ** 0.5
            for weight, update in zip(weights, _orthogonalise(direction, self._dtype), strict=True):
                weight.mul_(1 - rate * self._weight_decay).sub_(update.reshape(weight.shape), alpha=size)


def _orthogonalise(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Newton-Schulz steps that bring the singular values of each of [n, rows, columns] near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT, dtype).mT
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)).to(dtype)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
