"""What the denoisers of checkpoints share, beyond being callable."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Literal, NamedTuple, TypeVar

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from unnoise.errors import DenoiserError
from unnoise.model.logistic import LOGISTIC_OUTPUTS, Logistic

TIME_FEATURES = 8
Predicts = Literal["weights", "posterior"]
Layer = TypeVar("Layer", bound=nn.Module)


class Shape(NamedTuple):
    """What the data and the process fix about a denoiser."""

    symbols: int
    states: int
    length: int
    timesteps: int
    labels: int
    sizes: list[int] | None = None
    """How many symbols each position has, where positions differ."""
    image: tuple[int, int, int] | None = None
    """Height, width and channels."""


class NetworkConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    width: int = Field(ge=1)
    depth: int = Field(ge=1)
    dropout: float = Field(ge=0, lt=1)
    head: Literal["plain", "logistic"]
    uses_time: bool


class Selective(nn.Module, ABC):
    """A denoiser that takes padded rows, and gives logits only at the places where they are wanted."""

    sizes: Tensor | None
    predicts: Predicts = "weights"
    has_cheap_tokens = False
    """Whether a token costs so little that a CPU's pass should take more of them."""
    spares_other_places = True
    """Whether it is spared the memory of the other places' logits."""

    def __init__(self, shape: Shape, uses_time: bool) -> None:
        super().__init__()
        self.shape, self.uses_time = shape, uses_time
        self.register_buffer("sizes", torch.tensor(shape.sizes) if shape.sizes else None, persistent=False)

    def prepare(self, tokens: Tensor) -> None:
        """Look at some training rows [n, L] before the first update."""

    def logits_at(self, xt: Tensor, t: Tensor, row: Tensor, position: Tensor, label: Tensor | None = None) -> Tensor:
        """[places, symbols], for xt [B, L] in which a negative token is padding that no result depends on."""
        return self.without_foreign(self._logits_at(xt, t, row, position, label), position)

    def without_foreign(self, logits: Tensor, position: Tensor) -> Tensor:
        """Rule out the symbols that a position does not have."""
        if self.sizes is None:
            return logits
        foreign = torch.arange(self.shape.symbols, device=logits.device) >= self.sizes[position, None]
        return logits.masked_fill(foreign, -torch.inf)

    def forward(self, xt: Tensor, t: Tensor, label: Tensor | None = None) -> Tensor:
        return self.logits_at(xt, t, *every_place(xt), label).unflatten(0, xt.shape)

    @abstractmethod
    def _logits_at(self, xt: Tensor, t: Tensor, row: Tensor, position: Tensor, label: Tensor | None) -> Tensor: ...


class Network(Selective):
    """A built-in denoiser. The hidden matrices are in `blocks`, which is where the optimiser looks for them."""

    blocks: nn.ModuleList

    def __init__(self, config: NetworkConfig, shape: Shape, condition_width: int) -> None:
        super().__init__(shape, config.uses_time)
        self.is_logistic = config.head == "logistic"
        self.answers_briefly = self.is_logistic and not shape.sizes
        self.outputs = LOGISTIC_OUTPUTS if self.is_logistic else shape.symbols
        width = condition_width
        self.label = nn.Embedding(shape.labels + 1, width) if shape.labels else None
        if self.label is not None:
            nn.init.normal_(self.label.weight, std=0.2)
        clock = nn.Sequential(nn.Linear(4 * TIME_FEATURES, width), nn.GELU(), nn.Linear(width, width))
        self.time = clock if config.uses_time else None

    @abstractmethod
    def outputs_at(self, xt: Tensor, condition: Tensor | None, row: Tensor, position: Tensor) -> Tensor:
        """[places, outputs], for xt [B, L] and a vector for each row that says its time and label."""

    def _logits_at(self, xt: Tensor, t: Tensor, row: Tensor, position: Tensor, label: Tensor | None) -> Tensor:
        return self._head(self.outputs_at(xt, self._condition(t, label), row, position), xt[row, position])

    def all_outputs(self, xt: Tensor, t: Tensor, label: Tensor, padded: bool) -> Tensor:
        """[B * L, outputs]. No shape in it depends on a value, so a GPU need not be waited for."""
        return self.outputs_at(xt, self._condition(t, label), *every_place(xt))

    def _head(self, outputs: Tensor, xt: Tensor) -> Tensor:
        return Logistic.of(outputs.float(), xt, self.shape.symbols)[:] if self.is_logistic else outputs.float()

    def answer_at(self, xt: Tensor, t: Tensor, row: Tensor, position: Tensor, label: Tensor | None = None) -> Tensor:
        return self.answer(self.outputs_at(xt, self._condition(t, label), row, position), xt[row, position], position)

    def answer(self, outputs: Tensor, xt: Tensor, position: Tensor) -> Tensor:
        """What inference takes back from the device: logits, or if it `answers_briefly`, a logistic's parameters."""
        if self.answers_briefly:
            return Logistic.of(outputs.float(), xt, self.shape.symbols).parameters
        return self.without_foreign(self._head(outputs, xt), position)

    def _condition(self, t: Tensor, label: Tensor | None) -> Tensor | None:
        parts = []
        if self.label is not None:
            parts.append(self.label(torch.full_like(t, self.shape.labels) if label is None else label))
        if self.time is not None:
            clocks = torch.stack([t / self.shape.timesteps, t.log() / 8], -1)
            angles = (clocks[..., None] * 1.6 ** torch.arange(TIME_FEATURES, device=t.device)).flatten(1)
            parts.append(self.time(torch.cat([angles.sin(), angles.cos()], -1)).float())
        return sum(parts[1:], parts[0]) if parts else None


def every_place(xt: Tensor) -> tuple[Tensor, Tensor]:
    flat = torch.arange(xt.numel(), device=xt.device)
    return flat // xt.shape[1], flat % xt.shape[1]


def logits_of(output: object, expected: tuple[int, ...], row: Tensor, position: Tensor) -> Tensor:
    """The wanted places, which are distinct and in order, of what a user's denoiser returned."""
    if not isinstance(output, Tensor) or output.shape != expected or not output.is_floating_point():
        found = f"{list(output.shape)} of {output.dtype}" if isinstance(output, Tensor) else type(output).__name__
        raise DenoiserError(f"the denoiser must return logits [batch, length, symbols] = {list(expected)}, not {found}")
    logits = output.flatten(0, 1)
    if len(row) < len(logits):
        logits = logits.index_select(0, position.add(row, alpha=expected[1]))
    return logits.to(torch.promote_types(logits.dtype, torch.float32))


def without_padding(
    logits_at: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor], xt: Tensor, row: Tensor, position: Tensor
) -> Tensor:
    """For a network that knows no padding: `logits_at(which rows, their xt, row, position)` on each length in turn."""
    lengths = (xt >= 0).sum(1)
    parts, order = [], []
    for length in (lengths[row] if len(row) else lengths).unique().tolist():
        alike = lengths == length
        order.append(places := alike[row].nonzero()[:, 0])
        parts.append(logits_at(alike, xt[alike, :length], (alike.cumsum(0) - 1)[row[places]], position[places]))
    return parts[0] if len(parts) == 1 else torch.cat(parts)[torch.cat(order).argsort()]


def zeroed(layer: Layer) -> Layer:
    """A layer that starts by adding nothing."""
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


def full_precision(like: Tensor) -> AbstractContextManager[object]:
    """Float32 for the block, even under mixed precision."""
    kind = "cuda" if like.is_cuda else "cpu"
    return torch.autocast(kind, enabled=False) if torch.is_autocast_enabled(kind) else nullcontext()


def gated(both: Tensor) -> Tensor:
    """SwiGLU, of [..., gates and then values]."""
    gate, value = both.chunk(2, -1)
    if gate.requires_grad or not gate.is_cpu:
        return nn.functional.silu(gate) * value
    return gate.sigmoid().mul_(gate).mul_(value)  # a CPU's sigmoid is twice as fast as its silu
