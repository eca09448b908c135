"""Sequences and running text. Files are encoded as they are read, so no large one is ever held as strings."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unnoise.codecs import SequenceCodec, TextCodec
from unnoise.errors import DataError, quote
from unnoise.files import format_of, text_pieces
from unnoise.model.run import Floats
from unnoise.model.training.kinds.encoded import Encoded, Sources
from unnoise.model.training.split import Split
from unnoise.readers.grids import TABLE_FORMATS
from unnoise.readers.inputs import one_column
from unnoise.readers.sequences import open_lines, read_fasta
from unnoise.readers.tables import read_table
from unnoise.schemas.training import TrainOptions

LONGEST = 4096
"""Attention's memory grows with the square of this."""
TEXT_LENGTH = 256
TEXT_VALIDATION_WINDOWS = 100
TEXT_VALIDATION_PASSAGES = 25
ALIGNMENT_IDENTITY = 0.8
MOST_COMPARED = 10_000
"""Near-duplicates are counted among this many sequences, so that the time grows only linearly."""


def encode_sequences(sources: Sources, options: TrainOptions) -> Encoded:
    notes, packer, lengths, aligned = list[str](), _Packer(), {}, False
    for name, source in sources.items():
        items, place, is_alignment = _items(name, source, options, notes)
        aligned |= is_alignment and name == "data"
        pieces = []
        while some := list(islice(items, 20_000)):
            for number, value in some:
                if not isinstance(value, str) or not value:
                    raise DataError(f"{place(number)}: {quote(value)} is not a string of one or more symbols")
                if len(value) > LONGEST:
                    raise DataError(f"{place(number)}: has {len(value):,} symbols; an item may have {LONGEST:,}")
            packer.add(name, "".join(value for _, value in some))
            pieces.append(np.array([len(value) for _, value in some], np.uint16))
        lengths[name] = np.concatenate(pieces)
    alphabet, flats = packer.finish()
    splits = {name: Split.of_lengths(flats[name], lengths[name]) for name in sources}
    codec = SequenceCodec(alphabet=alphabet, length=max(int(each.max()) for each in lengths.values()))

    if identity := (ALIGNMENT_IDENTITY * aligned if options.identity is None else options.identity):
        if lengths["data"].min() < lengths["data"].max():
            raise DataError("--identity compares sequences position by position, so it needs an alignment")
        weight = _rarity(flats["data"].reshape(len(lengths["data"]), -1), identity)
        splits["data"] = replace(splits["data"], weight=weight)
        notes.append(
            f"sequences over {identity:.0%} identical share their weight, which leaves {weight.sum():,.0f} of "
            f"{len(weight):,}; --identity 0 turns this off"
        )
    shape = f"aligned in {codec.length} columns" if aligned else f"up to {codec.length} long"
    return Encoded(codec, splits, f"{shape}, over {_symbols(alphabet)}", notes, aligned=aligned)


def encode_text(sources: Sources, options: TrainOptions) -> Encoded:
    packer = _Packer()
    for name, source in sources.items():
        if not (isinstance(source, Path) or all(isinstance(piece, str) for piece in source)):
            raise DataError(f"{name} must be a file or a list of strings")
        for piece in text_pieces(source, 2**20) if isinstance(source, Path) else ["\n".join(source)]:
            packer.add(name, piece)
        if not packer.size(name):
            raise DataError(f"{source}: the file is empty" if isinstance(source, Path) else f"{name} is empty")
    alphabet, flats = packer.finish()
    size = len(flats["data"])
    length = options.length or min(TEXT_LENGTH, max(8, size // 40))
    if size < 2 * length:
        raise DataError(f"the text has {size} characters; windows of {length} need at least {2 * length}")
    if "valid" not in flats:
        flats["data"], flats["valid"] = _cut_out_passages(flats["data"], length)
    splits = {name: Split.of_text(flat, length) for name, flat in flats.items()}
    summary = f"windows of {length} on {size:,} characters, over {_symbols(alphabet)}"
    return Encoded(TextCodec(alphabet=alphabet, length=length), splits, summary, [])


def _cut_out_passages(text: NDArray[Any], length: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rest, and whole windows from evenly spaced places: one long cut would take a chapter's words with it."""
    windows = min(max(1, len(text) // 10 // length), TEXT_VALIDATION_WINDOWS)
    parts = np.array_split(text, min(windows, TEXT_VALIDATION_PASSAGES))
    held = length * (windows // len(parts))
    pairs = [(part, (len(part) - held) // 2) for part in parts]
    rest = [piece for part, start in pairs for piece in (part[:start], part[start + held :])]
    return np.concatenate(rest), np.concatenate([part[start : start + held] for part, start in pairs])


def _items(
    name: str, source: Any, options: TrainOptions, notes: list[str]
) -> tuple[Iterator[tuple[int, Any]], Callable[[int], str], bool]:
    """Numbered values, the place that a number stands for, and whether they are an alignment."""
    if not isinstance(source, Path):
        return enumerate(source), f"{name}[{{}}]".format, False
    if format_of(source) in TABLE_FORMATS or options.column:
        inputs = one_column(read_table(source, options.header), options.column)
        notes += inputs.notes
        return enumerate(value.strip() for value in inputs.values), inputs.place, False
    lines, is_fasta = open_lines(source)
    if not is_fasta:
        return lines, lambda line: f"{source}, line {line}", False
    fasta = read_fasta(source, lines)
    notes += fasta.notes
    return zip(fasta.lines, fasta.values, strict=True), lambda line: f"{source}, line {line}", fasta.aligned


def _symbols(alphabet: str) -> str:
    return f"{len(alphabet)} symbols: {quote(alphabet, 100)}"


def _rarity(rows: NDArray[Any], identity: float) -> Floats:
    """1 over the number of rows that agree with each in at least that share of positions (Morcos et al. 2011)."""
    compared = np.linspace(0, len(rows) - 1, min(len(rows), MOST_COMPARED)).astype(int)
    others, near = np.ascontiguousarray(rows[compared].T), []
    for start in range(0, len(rows), 32):
        agree = np.zeros((len(some := rows[start : start + 32]), len(compared)), np.uint16)
        for own, theirs in zip(some.T, others, strict=True):
            agree += own[:, None] == theirs
        near.append((agree >= identity * rows.shape[1]).sum(1))
    besides_itself = np.concatenate(near) - np.isin(np.arange(len(rows)), compared)
    return 1 / (1 + besides_itself * len(rows) / len(compared))


class _Packer:
    """Turns pieces of text into tokens, before the whole alphabet is known."""

    def __init__(self) -> None:
        self._pieces: dict[str, list[tuple[NDArray[Any], NDArray[Any]]]] = {}

    def add(self, name: str, text: str) -> None:
        points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        present = np.bincount(points) > 0
        own = (present.cumsum() - 1).astype(np.min_scalar_type(present.sum()))
        self._pieces.setdefault(name, []).append((np.flatnonzero(present), own[points]))

    def size(self, name: str) -> int:
        return sum(len(tokens) for _, tokens in self._pieces.get(name, ()))

    def finish(self) -> tuple[str, dict[str, NDArray[Any]]]:
        points = np.unique(np.concatenate([own for pieces in self._pieces.values() for own, _ in pieces]))
        alphabet, flats = "".join(map(chr, points)), {}
        if len(alphabet) < 2:
            raise DataError(f"the data has only one symbol, {alphabet!r}; a model needs two or more")
        for name, pieces in self._pieces.items():
            flat = flats[name] = np.empty(end := self.size(name), np.min_scalar_type(len(points) - 1))
            for own, tokens in _drained(pieces):
                flat[end - len(tokens) : end] = np.searchsorted(points, own)[tokens]
                end -= len(tokens)
        return alphabet, flats


def _drained(items: list[Any]) -> Iterable[Any]:
    """From the last, letting go of each."""
    while items:
        yield items.pop()
