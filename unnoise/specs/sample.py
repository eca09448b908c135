"""Resolving a request for samples."""

from typing import Literal

from pydantic import BaseModel

from unnoise.codecs import HOLE, Cell, Codec, TableCodec
from unnoise.errors import InvalidRequest, blame, quote
from unnoise.schemas.fields import pointer
from unnoise.schemas.models import Signature
from unnoise.schemas.requests import Order, SampleOptions
from unnoise.specs.common import Spec, each_input, require_mask, resolve_common

DEFAULT_STRENGTH = 0.5
DEFAULT_FRAMES = 32
"""Where someone is there to see them."""
WATCHED = 16
"""A frame shows this many samples."""


class Prompt(BaseModel):
    """The given tokens of a sample, with `HOLE` in the holes, and the lengths that it may have."""

    tokens: list[int]
    shortest: int
    longest: int
    cells: dict[str, Cell] = {}
    """A table's given cells, as they were written."""


class SampleSpec(Spec):
    kind: Literal["sample"] = "sample"
    n: int
    offset: int = 0
    prompts: list[Prompt]
    temperature: float
    top_p: float
    allow: dict[int, list[int]]
    forbid: list[int]
    guidance: float
    start: list[int] | None
    first_t: int
    order: Order
    frames: int
    hole: str

    @property
    def count(self) -> int:
        return self.n * len(self.prompts)

    @property
    def progress_total(self) -> int:
        return self.count * max(self.steps, 1)


def resolve_sample(options: SampleOptions, model: Signature, default_frames: int = 0) -> SampleSpec:
    common = resolve_common(options, model)
    _check_combination(options, model)
    codec = model.codec
    warnings: list[str] = []
    forbid = set() if isinstance(codec, TableCodec) else _forbidden(options, codec, warnings)
    allow = _allowed(options, codec, forbid, warnings)

    start, first_t, length = None, model.timesteps, options.length
    if options.start is not None:
        with blame("/start"):
            start = codec.encode(options.start, warnings)
        if length not in (None, len(start)):
            raise InvalidRequest.at("/length", f"must be absent or {len(start)}, the length of start")
        length = len(start)
        strength = DEFAULT_STRENGTH if options.strength is None else options.strength
        first_t = max(round(strength * model.timesteps), int(strength > 0))
        common["steps"] = min(common["steps"], first_t)
    if length is not None and max(allow, default=0) >= length:
        raise InvalidRequest.at(pointer("allow", max(allow)), f"a value of length {length} has no such position")

    def prompt(value: object) -> Prompt:
        tokens = codec.encode_partial(value, options.hole, warnings)
        if model.needs_length and length is None and HOLE not in tokens:
            raise InvalidRequest(f"this model knows no lengths; set length, or give a value with {options.hole} in it")
        made = _prompt(tokens, length, allow, codec)
        made.cells = codec.given_cells(value)
        return made

    if options.inputs is None:
        with blame("/given"):
            prompts = [prompt([] if options.given is None else options.given)]
    else:
        prompts = each_input(options.inputs, prompt)

    if isinstance(codec, TableCodec):
        allow = _with_column_bans(options, codec, allow, warnings)
    if start and first_t == 0:
        _check_start_may_stand(start, allow, forbid)
    frames = default_frames if options.frames is None else options.frames
    return SampleSpec(
        **common,
        **options.model_dump(include={"n", "offset", "temperature", "top_p", "guidance", "order", "hole"}),
        prompts=prompts,
        allow=allow,
        forbid=sorted(forbid),
        start=start,
        first_t=first_t,
        frames=min(frames, common["steps"] + 1),
        warnings=list(dict.fromkeys(warnings)),
    )


def _check_combination(options: SampleOptions, model: Signature) -> None:
    codec = model.codec
    if options.length is not None and not codec.min_length <= options.length <= codec.length:
        raise InvalidRequest.at("/length", f"must be from {codec.min_length} to {codec.length} for this model")
    if options.given is not None and options.inputs is not None:
        raise InvalidRequest.at("/inputs", "stands in place of given; send one of the two")
    if options.strength is not None and options.start is None:
        raise InvalidRequest.at("/strength", "needs a start value to corrupt")
    if options.guidance != 1 and options.label is None:
        raise InvalidRequest.at("/guidance", "needs a label to guide towards")
    if options.order != "chain":
        require_mask(model, "/order", options.order)
    if options.order == "left_to_right" and options.steps is not None:
        raise InvalidRequest.at("/steps", "does not apply to left_to_right, which takes a step a symbol")


def _forbidden(options: SampleOptions, codec: Codec, warnings: list[str]) -> set[int]:
    forbid = set[int]()
    for index, symbol in enumerate(options.forbid or ()):
        try:
            forbid |= codec.spellings(symbol, warnings)
        except InvalidRequest as error:
            if not (isinstance(symbol, str) and len(symbol) == 1):
                raise InvalidRequest.at(pointer("forbid", index), error.detail) from None
            warnings.append(f"forbid: {quote(symbol)} is not a symbol of this model, so it is never drawn anyway")
    if len(forbid) == codec.symbols:
        raise InvalidRequest.at("/forbid", "bans every symbol; leave at least one")
    return forbid


def _allowed(options: SampleOptions, codec: Codec, forbid: set[int], warnings: list[str]) -> dict[int, list[int]]:
    allow = {}
    for key, symbols in (options.allow or {}).items():
        with blame(pointer("allow", key)):
            if (position := codec.position(key)) >= codec.length:
                raise InvalidRequest(f"a sample has no such position; positions run from 0 to {codec.length - 1}")
            tokens = {token for symbol in symbols for token in codec.spellings(symbol, warnings, position)}
            if position in allow:
                raise InvalidRequest(f"position {position} is named twice")
            if not tokens - forbid:
                raise InvalidRequest("leaves no symbol for this position; allow at least one that is not forbidden")
        allow[position] = sorted(tokens)
    return allow


def _with_column_bans(
    options: SampleOptions, codec: TableCodec, allow: dict[int, list[int]], warnings: list[str]
) -> dict[int, list[int]]:
    """A forbidden cell has another token in each column. So has "", with which no hole is ever filled."""
    forbidden, rules = options.forbid or [], {}
    for cell in forbidden:
        if not any(codec.banned(position, [cell]) for position in range(codec.length)):
            warnings.append(f"forbid: no column has a symbol of its own for {quote(cell)}, so this bans nothing")
    filling = options.given is not None or options.inputs is not None
    for position, column in enumerate(codec.columns):
        if banned := codec.banned(position, [*forbidden, ""] if filling else forbidden):
            rules[position] = [token for token in allow.get(position, range(column.size)) if token not in banned]
            if not rules[position]:
                raise InvalidRequest.at("/forbid" if forbidden else "/allow", f"leaves column {column.name!r} no value")
    return allow | rules


def _prompt(tokens: list[int], length: int | None, allow: dict[int, list[int]], codec: Codec) -> Prompt:
    if length is not None and length < len(tokens):
        raise InvalidRequest(f"has {len(tokens)} symbols, more than the length of {length}")
    if length is None and HOLE in tokens:
        length = max(len(tokens), codec.min_length)
    for position, allowed in allow.items():
        if length is not None and position >= length:
            raise InvalidRequest(f"fixes the length at {length}, so there is no position {position} for allow")
        if position < len(tokens) and tokens[position] not in (HOLE, *allowed):
            raise InvalidRequest(f"has a symbol at position {position} that allow rules out")
    shortest = max(codec.min_length, len(tokens), max(allow, default=0) + 1)
    return Prompt(tokens=tokens, shortest=length or shortest, longest=length or codec.length)


def _check_start_may_stand(start: list[int], allow: dict[int, list[int]], forbid: set[int]) -> None:
    for position, token in enumerate(start):
        if token in forbid or token not in allow.get(position, [token]):
            raise InvalidRequest.at(
                "/strength", f"is 0, but position {position} of start has a symbol that must change"
            )
