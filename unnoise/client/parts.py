"""From options to request bodies that each fit the service's limits, and that together give the whole result."""

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from unnoise.codecs import SubwordCodec
from unnoise.codecs.columns import cell_text
from unnoise.codecs.pixels import data_url, picture, rgba
from unnoise.schemas.models import ModelInfo
from unnoise.schemas.requests import LikelihoodOptions, SampleOptions
from unnoise.specs import cost, resolve_likelihood, resolve_sample

VALUE_FIELDS = {"inputs", "given", "start", "reference"}
BYTES_A_VALUE = 72
"""At least: the service also limits the lists and objects in a body."""


class Part(NamedTuple):
    body: dict[str, Any]
    first_input: int
    items: int


def split(options: SampleOptions | LikelihoodOptions, model: ModelInfo) -> list[Part]:
    """All parts share a seed and a revision. Bad input is refused here, before any part is sent."""
    lengths = [cost.most_tokens(value, model.codec) for value in options.inputs or ()]
    can_read = not isinstance(model.codec, SubwordCodec)  # only the service has its tokenizer
    if isinstance(options, LikelihoodOptions) and can_read:
        resolve_likelihood(options, model)
    elif isinstance(options, SampleOptions):
        usual = [options.length or model.length] * len(options.inputs or [None])
        lengths = [prompt.longest for prompt in resolve_sample(options, model).prompts] if can_read else usual

    is_partial = isinstance(options, SampleOptions)
    body = options.model_dump(exclude=VALUE_FIELDS, exclude_defaults=True)
    for name in VALUE_FIELDS - {"inputs"}:
        if (value := getattr(options, name, None)) is not None:
            body[name] = _plain(value, name == "given")
    seed = secrets.randbits(32) if options.seed is None else options.seed
    body |= {"model": model.name, "revision": options.revision or model.revision, "seed": seed}
    inputs = [_plain(value, is_partial) for value in options.inputs or ()]
    limits = model.limits
    assert limits
    sizes = [max(BYTES_A_VALUE, len(json.dumps(value)) + 2) for value in inputs] or [0]
    room = [limits.body_bytes - len(json.dumps(body)) - 100, limits.inputs, limits.tokens, limits.work, limits.samples]

    if isinstance(options, LikelihoodOptions):
        whole = cost.most_tokens(options.reference, model.codec) if options.reference is not None else 0
        room[3] -= cost.work_of_score(options, model, whole, whole)
        works = [cost.work_of_score(options, model, length, length) for length in lengths]
        needs = [(size, 1, length, work, 0) for size, length, work in zip(sizes, lengths, works, strict=True)]
        return [Part(body | {"inputs": inputs[run]}, run.start, len(needs[run])) for run in _runs(needs, room)]

    n, parts = options.n, list[Part]()
    each = [(length, cost.work_of_sample(options, model, length), 1) for length in lengths]
    totals = [(size, 1, *(n * amount for amount in amounts)) for size, amounts in zip(sizes, each, strict=True)]
    for run in _runs(totals, room):
        # Only a run of one input can be too large. Its samples then come in several parts.
        most = max(1, min(n, *(limit // amount for limit, amount in zip(room[2:], each[run.start], strict=True))))
        for done in range(0, n, most):
            own = {"n": min(most, n - done), "offset": options.offset + run.start * n + done}
            fields = body | own | ({"inputs": inputs[run]} if inputs else {}) | ({"frames": 0} if parts else {})
            parts.append(Part(fields, run.start, own["n"] * len(totals[run])))
    return parts


def _runs(needs: Sequence[Sequence[int]], room: Sequence[int]) -> Iterator[slice]:
    """The longest runs of items whose needs fit together. One that does not fit alone goes alone."""
    start, used = 0, [0] * len(room)
    for index, need in enumerate(needs):
        used = [so_far + more for so_far, more in zip(used, need, strict=True)]
        if index > start and any(amount > limit for amount, limit in zip(used, room, strict=True)):
            yield slice(start, index)
            start, used = index, list(need)
    yield slice(start, len(needs))


def _plain(value: Any, is_partial: bool) -> Any:
    """A value as JSON has it."""
    if isinstance(value, np.ndarray) and value.ndim > 1:
        value = picture(np.atleast_3d(value))
    if isinstance(value, Image.Image):
        return data_url(rgba(value))
    value = value.to_dict() if hasattr(value, "to_dict") else value
    if isinstance(value, Mapping):
        return {str(name): _plain_cell(cell, is_partial) for name, cell in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    return (
        [getattr(token, "item", lambda own=token: own)() for token in value]
        if isinstance(value, list | tuple)
        else value
    )


def _plain_cell(cell: Any, is_partial: bool) -> Any:
    if cell is None or (isinstance(cell, float) and cell != cell):
        return None if is_partial or cell is None else ""
    cell = cell.item() if hasattr(cell, "item") else cell
    return cell if type(cell) in (str, int) or (type(cell) is float and np.isfinite(cell)) else cell_text(cell)
