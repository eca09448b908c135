"""What each kind's encoder takes and returns."""

from dataclasses import dataclass
from typing import Any

from unnoise.codecs import AnyCodec
from unnoise.model.training.split import Split

Sources = dict[str, Any]
"""`data`, and perhaps `valid` and `test`: each a Path, or a list or array that is not empty."""


@dataclass
class Encoded:
    codec: AnyCodec
    splits: dict[str, Split]
    """By the names of the sources."""
    summary: str
    notes: list[str]
    tags: list[str] | None = None
    """The label of each item of `data`, where the data itself holds them."""
    aligned: bool = False
    """Whether a position means the same in every sequence."""
