"""The fields that sampling and scoring share."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from unnoise.errors import Fault, InvalidRequest, RevisionMismatch, listing, quote
from unnoise.schemas.models import Signature
from unnoise.schemas.requests import Options

T = TypeVar("T")


class Spec(BaseModel):
    seed: int
    steps: int
    label: int | None
    warnings: list[str]


def resolve_common(options: Options, model: Signature) -> dict[str, Any]:
    if options.revision not in (None, model.revision):
        raise RevisionMismatch(f"the model is at revision {model.revision}, not {quote(options.revision)}")
    if options.steps is not None and options.steps > model.timesteps:
        raise InvalidRequest.at("/steps", f"must be from 1 to this model's {model.timesteps} timesteps")
    return {
        "seed": secrets.randbits(32) if options.seed is None else options.seed,
        "steps": options.steps or model.timesteps,
        "label": None if options.label is None else _label_index(str(options.label), model.labels),
    }


def _label_index(label: str, labels: list[str]) -> int:
    if not labels:
        raise InvalidRequest.at("/label", "this model was trained without labels")
    if label not in labels:
        raise InvalidRequest.at("/label", f"{quote(label)} is not one of this model's labels: {listing(labels)}")
    return labels.index(label)


def require_mask(model: Signature, pointer: str, choice: str) -> None:
    if model.process != "absorbing":
        raise InvalidRequest.at(pointer, f"{choice} needs the absorbing process; this model's is {model.process}")


def each_input(values: Sequence[object], convert: Callable[[object], T]) -> list[T]:
    """Convert every input, and report all the bad ones at once."""
    converted, faults = [], []
    for index, value in enumerate(values):
        try:
            converted.append(convert(value))
        except InvalidRequest as error:
            faults.append(Fault(f"/inputs/{index}", error.detail))
    if faults:
        raise InvalidRequest.of(faults)
    return converted
