"""Files of one item a line, FASTA, and alignments."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, compress
from pathlib import Path

from unnoise.errors import DataError
from unnoise.files import format_of, text_pieces

ALIGNMENT_FORMATS = {".a2m", ".a3m", ".afa"}
FASTA_FORMATS = {".fasta", ".fa", ".faa", ".fna", ".fas", *ALIGNMENT_FORMATS}

Line = tuple[int, str]
"""A line's number, from 1, and its text."""


@dataclass
class Fasta:
    ids: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    aligned: bool = False
    notes: list[str] = field(default_factory=list)


def open_lines(path: Path) -> tuple[Iterator[Line], bool]:
    """A file's lines, without empty ones or surrounding spaces, and whether they are FASTA."""
    lines = ((number, text) for number, line in enumerate(text_pieces(path), 1) if (text := line.strip()))
    if (first := next(lines, None)) is None:
        raise DataError(f"{path}: the file is empty")
    return chain([first], lines), format_of(path) in FASTA_FORMATS or first[1].startswith(">")


def read_fasta(path: Path, lines: Iterable[Line], columns: int | None = None) -> Fasta:
    """Upper-cased. An alignment keeps the columns where its first record has a residue, unless it has `columns`."""
    found, records = Fasta(), list[list[str]]()
    for number, text in lines:
        if text.startswith(">"):
            found.ids.append(text[1:].strip())
            found.lines.append(number)
            records.append([])
        elif text.startswith((";", "#")):
            continue
        elif not records:
            raise DataError(f"{path}, line {number}: FASTA must begin with a header, a line that starts with '>'")
        else:
            records[-1] += text.split()
    if not records:
        raise DataError(f"{path}: has no FASTA record")
    values = ["".join(parts) for parts in records]
    if "" in values:
        raise DataError(f"{path}, line {found.lines[values.index('')]}: this record has no sequence")

    has_gaps = len(set(map(len, values))) == 1 and any("-" in value or "." in value for value in values)
    found.aligned = has_gaps or format_of(path) in ALIGNMENT_FORMATS
    if found.aligned:
        values = _aligned(path, values, found, columns)
    found.values = [value.upper() for value in values]
    if changed := sum(before != after for before, after in zip(values, found.values, strict=True)):
        found.notes.append(f"{path}: read lower case as upper case in {changed:,} of {len(values):,} records")
    return found


def _aligned(path: Path, values: list[str], found: Fasta, columns: int | None) -> list[str]:
    if len(set(map(len, values))) > 1:  # insertions, in lower case, need not be padded in the other records
        values = ["".join(symbol for symbol in value if not symbol.islower() and symbol != ".") for value in values]
        found.notes.append(f"{path}: left out insertions, which are in lower case")
    for line, value in zip(found.lines, values, strict=True):
        if len(value) != len(values[0]):
            raise DataError(f"{path}, line {line}: has {len(value)} columns, but the first record has {len(values[0])}")
    values = [value.replace(".", "-") for value in values]
    kept = [symbol != "-" for symbol in values[0]]
    if not any(kept):
        raise DataError(f"{path}, line {found.lines[0]}: the first record of an alignment needs a residue")
    if all(kept) or len(kept) == columns:
        return values
    found.notes.append(f"{path}: kept the {sum(kept)} of {len(kept)} columns where the first record has a residue")
    return ["".join(compress(value, kept)) for value in values]
