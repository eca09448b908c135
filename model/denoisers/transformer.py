"""A bidirectional transformer for sequences of varying length."""

from typing import Literal, Self

import torch
from pydantic import BaseModel, ConfigDict, Field, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from unnoise.model.denoisers.base import Network, Shape
from unnoise.model.denoisers.heads import logistic_head

NEIGHBOURS = 2
"""A position's embedding includes the tokens up to this far on either side, so local patterns come cheaply."""
REACH = 32
"""Attention tells distances apart up to this."""
TIME_FEATURES = 8


class TransformerConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["transformer"] = "transformer"
    width: int = Field(ge=1)
    depth: int = Field(ge=1)
    heads: int = Field(ge=1)
    dropout: float = Field(ge=0, lt=1)
    head: Literal["plain", "logistic"]
    uses_time: bool

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width must be a multiple of {self.heads}")
        return self

    def build(self, shape: Shape) -> Network:
        return Transformer(self, shape)


class Transformer(Network):
    """Real tokens are packed into one [tokens, width] matrix, so padding costs nothing outside attention."""

    def __init__(self, config: TransformerConfig, shape: Shape) -> None:
        super().__init__()
        self.config, self.shape = config, shape
        width = config.width
        self.window = nn.Embedding((2 * NEIGHBOURS + 1) * (shape.states + 1), width)
        self.from_start = nn.Embedding(shape.length, width)
        self.from_end = nn.Embedding(shape.length, width)
        self.label = nn.Embedding(shape.labels + 1, width) if shape.labels else None
        self.time = (
            nn.Sequential(nn.Linear(4 * TIME_FEATURES, width), nn.GELU(), nn.Linear(width, width))
            if config.uses_time
            else None
        )
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.depth))
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, 2 if config.head == "logistic" else shape.symbols)
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=0.2)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def logits_at(self, xt: Tensor, t: Tensor, row: Tensor, position: Tensor, label: Tensor | None = None) -> Tensor:
        real = xt >= 0
        layout = Layout(real)
        hidden = self._embed(xt, t, label, layout)
        wanted = (layout.lengths.cumsum(0) - layout.lengths)[row] + position
        for block in self.blocks:
            hidden = block(hidden, layout, wanted if block is self.blocks[-1] else None)
        output = self.output(self.norm(hidden))
        return (
            logistic_head(output, xt[row, position], self.shape.symbols) if self.config.head == "logistic" else output
        )

    def _embed(self, xt: Tensor, t: Tensor, label: Tensor | None, layout: "Layout") -> Tensor:
        row, position, span = layout.row, layout.position, 2 * NEIGHBOURS + 1
        # Entry 0 of each offset's table stands for "past the end".
        windows = F.pad((xt + 1).clamp(min=0), (NEIGHBOURS, NEIGHBOURS)).unfold(1, span, 1)[row, position]
        offsets = torch.arange(span, device=xt.device) * (self.shape.states + 1)
        hidden = F.embedding_bag(windows + offsets, self.window.weight, mode="sum")
        hidden = hidden + self.from_start(position) + self.from_end(layout.lengths[row] - 1 - position)
        if self.label is not None:
            hidden = hidden + self.label(torch.full_like(t, self.shape.labels) if label is None else label)[row]
        if self.time is not None:
            clocks = torch.stack([t / self.shape.timesteps, t.log() / 8], -1)
            angles = (clocks[..., None] * 1.6 ** torch.arange(TIME_FEATURES, device=t.device)).flatten(1)
            hidden = hidden + self.time(torch.cat([angles.sin(), angles.cos()], -1))[row]
        return hidden


class Layout:
    """Where the real tokens of a padded batch lie."""

    def __init__(self, real: Tensor) -> None:
        self.size = real.shape
        self.lengths = real.sum(1)
        self.row, self.position = real.nonzero(as_tuple=True)
        self.padded = len(self.row) < real.numel()
        self.flat = self.row * real.shape[1] + self.position
        self.key_bias = torch.where(real, 0.0, -torch.inf)[:, None, None]
        steps = torch.arange(real.shape[1], device=real.device)
        self.distance = (steps - steps[:, None]).clamp(-REACH, REACH) + REACH

    def unpack(self, packed: Tensor) -> Tensor:
        if self.padded:
            packed = packed.new_zeros(self.size.numel(), packed.shape[1]).index_copy_(0, self.flat, packed)
        return packed.unflatten(0, self.size)

    def pack(self, grid: Tensor) -> Tensor:
        flat = grid.reshape(self.size.numel(), -1)
        return flat.index_select(0, self.flat) if self.padded else flat


class Block(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        width, self.heads, inner = config.width, config.heads, 8 * config.width // 3
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.attention_out = nn.Linear(width, width, bias=False)
        # Heads start out looking from near to far.
        slopes = 0.25 ** torch.arange(config.heads)
        self.distance_bias = nn.Parameter(-slopes[:, None] * torch.arange(-REACH, REACH + 1).abs())
        self.mlp_norm = nn.LayerNorm(width)
        self.mlp_in = nn.Linear(width, 2 * inner, bias=False)
        self.mlp_out = nn.Linear(inner, width, bias=False)
        self.dropout = nn.Dropout(config.dropout)
        nn.init.zeros_(self.attention_out.weight)
        nn.init.zeros_(self.mlp_out.weight)

    def forward(self, hidden: Tensor, layout: Layout, keep: Tensor | None) -> Tensor:
        """The next hidden state; with `keep`, just for those tokens."""
        q, k, v = layout.unpack(self.qkv(self.attention_norm(hidden))).unflatten(-1, (3, self.heads, -1)).unbind(2)
        bias = self.distance_bias[None, :, layout.distance]
        if layout.padded:
            bias = bias + layout.key_bias
        attended = F.scaled_dot_product_attention(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), bias)
        attended = layout.pack(attended.transpose(1, 2))
        if keep is not None:
            hidden, attended = hidden[keep], attended[keep]
        hidden = hidden + self.dropout(self.attention_out(attended))
        gate, value = self.mlp_in(self.mlp_norm(hidden)).chunk(2, -1)
        return hidden + self.dropout(self.mlp_out(F.silu(gate) * value))
