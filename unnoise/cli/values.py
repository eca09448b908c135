"""From the text of a flag to the value that a request takes."""

import json
import os
import re
from pathlib import Path
from typing import Any

from unnoise.codecs import Codec
from unnoise.codecs.strings import StringCodec
from unnoise.errors import DataError, InvalidRequest, blame, quote
from unnoise.files import format_of
from unnoise.mutations import standard_symbols
from unnoise.readers.inputs import Reading, read_inputs
from unnoise.readers.mutants import read_reference
from unnoise.readers.sequences import FASTA_FORMATS


def value_of(flag: str, text: str | None, codec: Codec, how: Reading) -> Any:
    """A value as it is typed, as JSON, or in a file that holds just one."""
    if text is None:
        return None
    is_string = codec.kind in ("sequence", "text")
    is_file = os.path.isfile(text)  # noqa: PTH113 (it is False for any text that is no path)
    if is_file and (not is_string or format_of(Path(text)) in FASTA_FORMATS):
        values = read_inputs(Path(text), codec, how).values
        if len(values) > 1:
            raise DataError(f"{text}: holds {len(values):,} values, and {flag} takes one")
        return values[0]
    if is_string:
        is_tokens = "[" not in getattr(codec, "alphabet", "") and isinstance(_json(text), list)
        return _json(text) if is_tokens else text
    if isinstance(parsed := _json(text), list | dict) or text.startswith("data:"):
        return text if parsed is None else parsed
    if codec.kind == "table" and "=" in text:
        return dict(cell.partition("=")[::2] for cell in re.split(r",(?=[^,=<>]+=)", text))
    if codec.kind == "tokens" and re.fullmatch(r"(([0-9]{1,9}|_)([, ]+|$))+", text):
        return [None if token == "_" else int(token) for token in text.replace(",", " ").split()]
    typed = {"table": "COLUMN=CELL,COLUMN=CELL", "tokens": "tokens such as 3,_,1"}.get(codec.kind, "a PNG data URL")
    raise InvalidRequest(f"{flag} takes a file, JSON or {typed}; {quote(text)} is none of these")


def allow_rules(texts: list[str], codec: Codec) -> dict[str, Any]:
    rules: dict[str, Any] = {}
    for text in texts:
        position, equals, symbols = text.partition("=")
        if isinstance(rule := _json(text), dict):
            rules |= rule
        elif equals:
            rules[position] = rules.get(position, []) + symbols_of(symbols, codec)
        else:
            raise InvalidRequest(f"--allow takes POSITION=SYMBOLS, such as 3=DE, not {quote(text)}")
    return rules


def alphabet_of(codec: Codec, use: str) -> str:
    if not isinstance(codec, StringCodec):
        raise InvalidRequest(f"{use} needs a model of strings with one symbol a character, such as proteins")
    return codec.alphabet


def redesign_fields(
    fields: dict[str, Any], codec: Codec, reference: str, ranges: str, first: int | None, notes: list[str]
) -> dict[str, Any]:
    """The fields that draw some positions of a reference afresh. `allow` comes in the reference's numbering too."""
    alphabet, wild = alphabet_of(codec, "--redesign"), read_reference(reference, first, notes)
    with blame("/reference"):
        given: list[int | None] = list(codec.encode(wild.sequence, notes))
    allow = {index: list(standard_symbols(alphabet)) for index in wild.indices(ranges)}
    for index in allow:
        given[index] = None
    for numbers, symbols in (fields["allow"] or {}).items():
        if not set(indices := wild.indices(numbers)) <= allow.keys():
            raise InvalidRequest(f"--allow names {quote(numbers)}, which --redesign leaves as it is")
        allow |= dict.fromkeys(indices, symbols)
    return {"given": given, "allow": allow}


def symbols_of(text: str, codec: Codec) -> list[Any]:
    """From `B,Z,X`, from `BZX` where symbols are characters, or from a JSON list as the HTTP request has it."""
    if len(text) > 2 and isinstance(symbols := _json(text), list):
        return symbols
    if not isinstance(codec, StringCodec):
        return [symbol.strip() for symbol in text.split(",")]
    return list(text[::2] if len(text) > 2 and set(text[1::2]) == {","} else text)


def positions_of(text: str, codec: Codec) -> str | list[Any]:
    if text == "changes":
        return text
    if isinstance(listed := _json(text), list):
        return listed
    positions: list[int | str] = []
    for part in map(str.strip, text.split(",")):
        span = re.fullmatch(r"([0-9]{1,6})-([0-9]{1,6})", part)
        if span and int(span[1]) <= int(span[2]) and not getattr(codec, "has_header", False):
            positions += range(int(span[1]), int(span[2]) + 1)
        else:
            positions.append(part)
    return positions


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
