"""A residual MLP, for rows whose positions each have a meaning of their own: tables and alignments."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unnoise.model.denoisers.base import Network, NetworkConfig, Shape, full_precision, gated, zeroed

MOST_LINKED_SYMBOLS = 1024
"""With more symbols than this in all, the table of direct links would outweigh the rest of the network."""
LINK_GAIN, FEW_LINKS = 8, 8
"""Links learn this much faster than other weights. A column with many shares that out, or their noise would add up."""
SMALL_TABLE_ROWS = 20_000
"""With more rows the hidden layers learn the simple rules too, and links only add noise."""
PRIOR_ROWS = 100


class MlpConfig(NetworkConfig):
    kind: Literal["mlp"] = "mlp"

    def build(self, shape: Shape) -> Network:
        return Mlp(self, shape)


class Mlp(Network):
    """Beside the hidden layers, columns that clearly depend on each other are linked directly.

    Those few weights learn the strong, simple rules before the hidden layers have time to overfit a small table.
    """

    has_cheap_tokens = True
    counts: Tensor
    first_input: Tensor
    output_of: Tensor
    linked: Tensor
    link_gain: Tensor

    def __init__(self, config: MlpConfig, shape: Shape) -> None:
        super().__init__(config, shape, width := config.width)
        counts = torch.tensor(shape.sizes or [shape.symbols] * shape.length)
        outputs = torch.full_like(counts, self.outputs) if self.is_logistic else counts
        self.symbols_in_all, inputs = int(counts.sum()), int(counts.sum()) + len(counts)
        # A column's inputs are its symbols, and one more for any state that can only be noise.
        self.register_buffer("counts", counts, persistent=False)
        self.register_buffer("first_input", (counts + 1).cumsum(0) - counts - 1, persistent=False)
        own = torch.arange(self.outputs).minimum(outputs[:, None] - 1)
        self.register_buffer("output_of", (outputs.cumsum(0) - outputs)[:, None] + own, persistent=False)

        self.input = nn.Linear(inputs, width)
        nn.init.normal_(self.input.weight, std=0.5 / shape.length**0.5)
        self.blocks = nn.ModuleList(Block(width, config.dropout) for _ in range(config.depth))
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(config.dropout)
        self.output = zeroed(nn.Linear(width, int(outputs.sum())))
        self.links = None
        if not self.is_logistic and self.symbols_in_all <= MOST_LINKED_SYMBOLS:
            self.links = nn.Parameter(torch.zeros(self.symbols_in_all, inputs))
            self.register_buffer("linked", torch.zeros_like(self.links, dtype=torch.bool))
            self.register_buffer("link_gain", torch.zeros(self.symbols_in_all))

    @torch.no_grad()
    def prepare(self, tokens: Tensor) -> None:
        if self.is_logistic:
            return
        column = torch.arange(len(self.counts), device=tokens.device).repeat_interleave(self.counts)
        present = self.output_of[torch.arange(tokens.shape[1], device=tokens.device), tokens.clamp(min=0)]
        seen = present[tokens >= 0].bincount(minlength=len(column)).float()
        # Start from each column's frequencies, drawn well towards even so that a few rows teach little.
        known = seen > 0
        if self.shape.sizes:  # all but a column's last symbol come from the data, if only from its validation rows
            known[:-1] |= column[:-1] == column[1:]
        kinds = torch.zeros_like(self.counts).index_add(0, column, known.long())
        unseen = 0.05 * (len(tokens) + PRIOR_ROWS) / (len(tokens) + 2)
        bias = torch.where(known, seen + PRIOR_ROWS / kinds[column], unseen).log()
        self.output.bias.copy_(bias - torch.zeros_like(kinds).float().scatter_reduce(0, column, bias, "amax")[column])
        if self.links is not None and len(tokens) < SMALL_TABLE_ROWS:
            one_hot = seen.new_zeros(len(tokens), len(column)).scatter_(1, present, (tokens >= 0).float())
            input_column = torch.arange(len(kinds), device=tokens.device).repeat_interleave(self.counts + 1)
            pairs = _dependent(one_hot, column, kinds)[column]
            self.linked.copy_(pairs[:, input_column])
            self.link_gain.copy_(LINK_GAIN * FEW_LINKS / pairs.sum(1).clamp(min=FEW_LINKS))

    def outputs_at(self, xt: Tensor, condition: Tensor | None, row: Tensor, position: Tensor) -> Tensor:
        slots = self.first_input[: xt.shape[1]] + xt.clamp(min=0).minimum(self.counts[: xt.shape[1]])
        one_hot = self.input.weight.new_zeros(len(xt), self.input.in_features).scatter_(1, slots, (xt >= 0).float())
        hidden = self.input(one_hot).float()
        if condition is not None:
            hidden = hidden + condition
        for block in self.blocks:
            hidden = block(hidden)
        output = F.linear(self.dropout(self.norm(hidden)), self.output.weight)
        if self.links is not None:
            output = output + self.link_gain * F.linear(one_hot, self.links * self.linked)
        with full_precision(output):
            places = row[:, None] * output.shape[1] + self.output_of[position]
            return (output + self.output.bias).flatten().gather(0, places.flatten()).view(places.shape)


class Block(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(dropout)
        self.first, self.second = nn.Linear(width, 2 * width), zeroed(nn.Linear(width, width))

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.second(self.dropout(gated(self.first(self.norm(hidden)))))


def _dependent(one_hot: Tensor, column: Tensor, kinds: Tensor) -> Tensor:
    """[columns, columns]: the pairs whose mutual information pays for its parameters, by Schwarz's criterion."""
    joint, rows = (one_hot.T @ one_hot).double(), len(one_hot)
    gain = torch.xlogy(joint, joint * rows / joint.diag().outer(joint.diag()).clamp(min=1))
    member = F.one_hot(column).double()
    price = (kinds - 1).outer(kinds - 1) * torch.tensor(rows).log() / 2 + torch.tensor(len(kinds)).log()
    return (member.T @ gain @ member > price).fill_diagonal_(False)
