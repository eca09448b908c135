"""A U-Net for images."""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unnoise.model.denoisers.base import Network, NetworkConfig, Shape, full_precision, zeroed

COARSEST_SIDE = 8
FEW_STATES = 17
"""Up to this many states are shown one-hot; more are shown by their brightness."""


class UnetConfig(NetworkConfig):
    """`width` is the number of channels at full resolution, and `depth` the blocks at each level each way."""

    kind: Literal["unet"] = "unet"

    def build(self, shape: Shape) -> Network:
        return Unet(self, shape)


class Unet(Network):
    has_cheap_tokens = True
    features: Tensor

    def __init__(self, config: UnetConfig, shape: Shape) -> None:
        super().__init__(config, shape, condition_width := 2 * config.width)
        assert shape.image
        height, width, channels = shape.image
        halvings = max(1, (-(-max(height, width) // COARSEST_SIDE) - 1).bit_length())
        widths = [config.width * min(level + 1, 4) for level in range(halvings + 1)]
        self.depth, self.margins = config.depth, (0, -width % 2**halvings, 0, -height % 2**halvings)
        self.register_buffer("features", _features(shape), persistent=False)

        self.stem = nn.Conv2d(channels * self.features.shape[1], widths[0], 3, padding=1)
        self.position_map = nn.Parameter(0.1 * torch.randn(1, widths[0], height, width))
        self.resting = nn.Parameter(torch.zeros(condition_width))
        path = [each for each in (*widths, *widths[::-1]) for _ in range(config.depth)]
        self.blocks = nn.ModuleList(Block(each, condition_width, config.dropout) for each in path)
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 2, stride=2) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.overview = nn.Linear(widths[-1], condition_width)
        self.output = zeroed(nn.Linear(widths[0], channels * self.outputs))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def outputs_at(self, xt: Tensor, condition: Tensor | None, row: Tensor, position: Tensor) -> Tensor:
        assert self.shape.image
        height, width, channels = self.shape.image
        condition = self.resting.expand(len(xt), -1) if condition is None else self.resting + condition
        image = F.embedding(xt, self.features).reshape(len(xt), height, width, -1).permute(0, 3, 1, 2)
        hidden = self.stem(image)
        hidden = self._trunk(F.pad(hidden + self.position_map.to(hidden.dtype), self.margins), condition)
        pixel = position // channels
        flat = (row * hidden.shape[2] + pixel // width) * hidden.shape[3] + pixel % width
        hidden = hidden.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, flat)
        with full_precision(hidden):
            output = self.output(F.silu(hidden.float()))
        if channels == 1:
            return output
        return output.unflatten(1, (channels, -1))[torch.arange(len(output), device=xt.device), position % channels]

    def _trunk(self, hidden: Tensor, condition: Tensor) -> Tensor:
        blocks, skips = iter(self.blocks), []

        def stage(hidden: Tensor, condition: Tensor) -> Tensor:
            for _ in range(self.depth):
                hidden = next(blocks)(hidden, condition)
            return hidden

        for down in self.down:
            skips.append(hidden := stage(hidden, condition))
            hidden = down(hidden)
        hidden = stage(hidden, condition)
        # The way up knows of the whole image, beyond the reach of the convolutions.
        condition = condition + self.overview(F.silu(hidden).mean((2, 3)))
        hidden = stage(hidden, condition)
        for up in reversed(self.up):
            hidden = stage(skips.pop() + F.interpolate(up(hidden), scale_factor=2.0), condition)
        return hidden


class Block(nn.Module):
    """Residual, and free of normalisation, which on a CPU would cost as much as the convolutions."""

    def __init__(self, width: int, condition_width: int, dropout: float) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.second = zeroed(nn.Conv2d(width, width, 3, padding=1, bias=False))
        self.steer = zeroed(nn.Linear(condition_width, 2 * width))
        self.dropout = nn.Dropout2d(dropout)

    def forward(self, hidden: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.steer(F.silu(condition))[:, :, None, None].chunk(2, 1)
        inner = torch.addcmul(shift, self.first(hidden), 1 + scale.tanh())
        return hidden + self.second(self.dropout(F.silu(inner)))


def _features(shape: Shape) -> Tensor:
    """What the network is shown of each state: [states, features]."""
    if shape.states <= FEW_STATES:
        return torch.eye(shape.states)
    level, top = torch.arange(shape.states).float(), shape.symbols - 1
    # Brightness alone would hide the difference between black and nearly black.
    near_ends = [
        (-distance / reach).exp() for distance, reach in ((level, 1), (level, 4), (level, 16), (top - level, 2))
    ]
    shown = torch.stack([4 * level / top - 2, *near_ends], -1).where(level[:, None] <= top, 0)
    return torch.cat([shown, (level[:, None] > top).float()], -1)
