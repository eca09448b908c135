"""The fields of the two requests, as keyword arguments that a type checker knows."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from unnoise.schemas.requests import Method, Order


class Fields(TypedDict, total=False):
    seed: int | None
    steps: int | None
    label: str | int | None
    revision: str | None


class SampleFields(Fields, total=False):
    offset: int
    temperature: float
    top_p: float
    length: int | None
    given: Any
    hole: str
    inputs: Sequence[Any] | None
    allow: Mapping[Any, Sequence[str | int]] | None
    forbid: Sequence[str | int] | None
    guidance: float
    start: Any
    strength: float | None
    order: Order
    frames: int | None


class LikelihoodFields(Fields, total=False):
    method: Method
    draws: int | None
    per_token: bool
    only: Sequence[int | str] | Literal["changes"] | None
    reference: Any
