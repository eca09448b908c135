"""A bidirectional transformer for sequences of varying length."""

from typing import Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from unnoise.model.denoisers.base import Network, NetworkConfig, Shape, every_place, full_precision, gated, zeroed

REACH = 32
"""Attention tells distances apart up to this."""
KERNEL = 7


class TransformerConfig(NetworkConfig):
    kind: Literal["transformer"] = "transformer"
    heads: int = Field(ge=1)
    neighbours: int = Field(2, ge=0, description="An embedding includes the tokens up to this far on either side.")
    anchored: bool = Field(True, description="Whether a position knows how far it is from each end.")
    convolve: bool = Field(False, description="Every block mixes nearby positions, and only every fourth attends.")

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width must be a multiple of {self.heads}")
        return self

    def build(self, shape: Shape) -> Network:
        return Transformer(self, shape)


class Transformer(Network):
    """Real tokens are packed into one [tokens, width] matrix, so padding costs little."""

    def __init__(self, config: TransformerConfig, shape: Shape) -> None:
        super().__init__(config, shape, width := config.width)
        self.neighbours, self.anchored = config.neighbours, config.anchored
        self.window = _embedding((2 * config.neighbours + 1) * (shape.states + 1), width)
        if config.anchored:
            self.from_start, self.from_end = _embedding(shape.length, width), _embedding(shape.length, width)
        attending = range(config.depth - 2, 0, -4) if config.convolve else range(config.depth)
        self.blocks = nn.ModuleList(Block(config, index in attending) for index in range(config.depth))
        self.norm = nn.LayerNorm(width)
        self.output = zeroed(nn.Linear(width, self.outputs))

    def outputs_at(self, xt: Tensor, condition: Tensor | None, row: Tensor, position: Tensor) -> Tensor:
        real = xt >= 0
        layout = Layout(real, padded=not real.all(), packs=True)
        return self._outputs(xt, condition, layout, (layout.lengths.cumsum(0) - layout.lengths)[row] + position)

    def all_outputs(self, xt: Tensor, t: Tensor, label: Tensor, padded: bool) -> Tensor:
        return self._outputs(xt, self._condition(t, label), Layout(xt >= 0, padded, packs=False), None)

    def _outputs(self, xt: Tensor, condition: Tensor | None, layout: "Layout", wanted: Tensor | None) -> Tensor:
        hidden = self._embed(xt, layout)
        if condition is not None:
            hidden = hidden + condition[layout.row]
        for block in self.blocks:
            hidden = block(hidden, layout, wanted if block is self.blocks[-1] else None)
        with full_precision(hidden):
            return self.output(self.norm(hidden))

    def _embed(self, xt: Tensor, layout: "Layout") -> Tensor:
        row, position, span = layout.row, layout.position, 2 * self.neighbours + 1
        # Entry 0 of each offset's table stands for "past the end".
        windows = F.pad((xt + 1).clamp(min=0), (self.neighbours,) * 2).unfold(1, span, 1)[row, position]
        offsets = torch.arange(span, device=xt.device) * (self.shape.states + 1)
        if xt.is_cpu:
            hidden = F.embedding_bag(windows + offsets, self.window.weight, mode="sum")
        else:  # a plain look-up is sure to fit in a CUDA graph
            hidden = self.window(windows + offsets).sum(1)
        if self.anchored:
            hidden = hidden + self.from_start(position) + self.from_end((layout.lengths[row] - 1 - position).abs())
        return hidden


class Layout:
    """Where the real tokens of a batch lie. Unless it `packs` them, padding is computed with the rest."""

    def __init__(self, real: Tensor, padded: bool, packs: bool) -> None:
        self.size, self.lengths, self.padded, self._packs = real.shape, real.sum(1), padded, packs and padded
        self.row, self.position = real.nonzero(as_tuple=True) if self._packs else every_place(real)
        if padded:
            self._real, self.flat = real, self.row * real.shape[1] + self.position
            self.key_bias = real.float().log()[:, None, None]
        self.distances = torch.arange(1 - real.shape[1], real.shape[1], device=real.device).clamp(-REACH, REACH) + REACH

    def unpack(self, packed: Tensor) -> Tensor:
        """[B, L, width], with zeros for padding."""
        if self._packs:
            packed = packed.new_zeros(self.size.numel(), packed.shape[1]).index_copy_(0, self.flat, packed)
        elif self.padded:
            packed = packed * self._real.reshape(-1, 1)
        return packed.unflatten(0, self.size)

    def pack(self, grid: Tensor) -> Tensor:
        flat = grid.reshape(self.size.numel(), -1)
        return flat.index_select(0, self.flat) if self._packs else flat


class Block(nn.Module):
    def __init__(self, config: TransformerConfig, attends: bool) -> None:
        super().__init__()
        width, inner = config.width, 2 * config.width if config.convolve else 8 * config.width // 3
        self.heads, self.attends = config.heads, attends
        if attends:
            self.attention_norm = nn.LayerNorm(width)
            self.qkv = nn.Linear(width, 3 * width, bias=False)
            self.attention_out = zeroed(nn.Linear(width, width, bias=False))
            # Heads start out looking from near to far; all look far where convolutions see to what is near.
            slopes = 0.25 ** (torch.arange(config.heads) * 4 / config.heads) / (8 if config.convolve else 1)
            self.distance_bias = nn.Parameter(-slopes[:, None] * torch.arange(-REACH, REACH + 1).abs())
        self.mlp_norm = nn.LayerNorm(width)
        self.taps = nn.Parameter(torch.randn(width, 1, 1, KERNEL) / KERNEL**0.5) if config.convolve else None
        self.mlp_in = nn.Linear(width, 2 * inner, bias=False)
        self.mlp_out = zeroed(nn.Linear(inner, width, bias=False))
        self.dropout = config.dropout

    def forward(self, hidden: Tensor, layout: Layout, keep: Tensor | None) -> Tensor:
        """The next hidden state; with `keep`, just for those tokens."""
        if self.attends:
            hidden = hidden + self._dropped(self.attention_out(self._attend(hidden, layout)))
        mixed = self.mlp_norm(hidden)
        if self.taps is not None:
            with full_precision(mixed):  # which for this one layer is also the faster
                mixed = mixed + layout.pack(_convolve(layout.unpack(mixed), self.taps))
        if keep is not None:
            hidden, mixed = hidden.index_select(0, keep), mixed.index_select(0, keep)
        return hidden + self._dropped(self.mlp_out(gated(self.mlp_in(mixed))))

    def _dropped(self, change: Tensor) -> Tensor:
        """Dropout. A CPU compares uniforms faster than it draws coins."""
        if not (self.training and self.dropout):
            return change
        return change * torch.rand_like(change, dtype=torch.float32).ge_(self.dropout).div_(1 - self.dropout)

    def _attend(self, hidden: Tensor, layout: Layout) -> Tensor:
        qkv = layout.unpack(self.qkv(self.attention_norm(hidden)))
        q, k, v = qkv.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        bias = self.distance_bias.index_select(1, layout.distances).unfold(1, q.shape[2], 1)
        bias = bias.contiguous().flip(1)[None]
        if layout.padded:
            bias = bias + layout.key_bias
        if torch.is_grad_enabled() and q.is_cpu:  # the CPU's fused kernel cannot train a bias, and falls to float32
            attended = (q * q.shape[-1] ** -0.5 @ k.mT + bias.to(q.dtype)).softmax(-1) @ v
        else:
            attended = F.scaled_dot_product_attention(q, k, v, bias)
        return layout.pack(attended.transpose(1, 2))


def _convolve(grid: Tensor, taps: Tensor) -> Tensor:
    """Filter each channel of [B, L, channels] along L. Seen as a channels-last image, it needs no copy."""
    image = grid.mT[:, :, None].contiguous(memory_format=torch.channels_last)
    return F.conv2d(image, taps, padding=(0, KERNEL // 2), groups=len(taps))[:, :, 0].mT


def _embedding(count: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(0.2 * torch.randn(count, width), freeze=False)
