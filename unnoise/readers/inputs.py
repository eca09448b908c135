"""A file of values to score or complete, read as the model's codec needs them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unnoise.codecs import Codec, ImageCodec, TableCodec, TextCodec
from unnoise.codecs.columns import NO_NUMBER, Numeric
from unnoise.errors import DataError, InvalidRequest, listing, quote
from unnoise.files import format_of, read_text
from unnoise.readers.arrays import check_token_rows, is_array_file, read_array
from unnoise.readers.grids import TABLE_FORMATS
from unnoise.readers.images import IMAGE_FORMATS, brightnesses, image_files, read_image
from unnoise.readers.numbers import spell_numbers
from unnoise.readers.sequences import open_lines, read_fasta
from unnoise.readers.tables import Table, read_table

VALUE_COLUMNS = ("value", "input", "sequence", "text")


@dataclass(frozen=True)
class Reading:
    """How to read a table."""

    header: bool | None = None
    column: str | None = None
    decimal: str | None = None
    with_holes: bool = False
    """Whether missing cells are to be filled."""


@dataclass
class Inputs:
    values: list[Any]
    place: Callable[[int], str]
    names: list[str]
    rows: Sequence[Sequence[str]]
    """What the file says of each value, under `names`: its own columns, its FASTA id, or its file."""
    notes: list[str] = field(default_factory=list)
    table: Table | None = None
    decimal_marks: dict[str, str] = field(default_factory=dict)
    """Of the table's numeric columns."""

    def locate(self, faults: dict[int, str], advice: str = "") -> InvalidRequest:
        """A refusal that names the first bad input by its place in the file."""
        more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
        return DataError(f"{self.place(min(faults))}: {faults[min(faults)]}{more}{advice}")


def read_inputs(path: Path, codec: Codec, how: Reading) -> Inputs:
    if isinstance(codec, ImageCodec) and (path.is_dir() or format_of(path) in IMAGE_FORMATS):
        files = image_files(path) if path.is_dir() else [path]
        pixels = [read_image(file, file) for file in files]
        return Inputs(pixels, lambda index: str(files[index]), ["file"], [[str(file)] for file in files])
    if is_array_file(path) or codec.kind in ("image", "tokens"):
        return _array(path, codec)
    if isinstance(codec, TableCodec):
        return _rows(path, codec, how)
    if format_of(path) in TABLE_FORMATS or how.column:
        return one_column(read_table(path, how.header), how.column)
    if isinstance(codec, TextCodec):
        if not (text := read_text(path)):
            raise DataError(f"{path}: the file is empty")
        return Inputs([text], lambda _: str(path), ["file"], [[str(path)]])
    numbered, is_fasta = open_lines(path)
    if is_fasta:
        fasta = read_fasta(path, numbered, codec.length)
        rows = list(zip(fasta.ids, fasta.values, strict=True))
        return Inputs(fasta.values, lambda at: f"{path}, line {fasta.lines[at]}", ["id", "input"], rows, fasta.notes)
    numbers, values = zip(*numbered, strict=True)
    return Inputs(list(values), lambda at: f"{path}, line {numbers[at]}", ["input"], [[value] for value in values])


def _array(path: Path, codec: Codec) -> Inputs:
    array, notes = read_array(path), list[str]()
    if isinstance(codec, ImageCodec) and array.shape[1:] != (codec.length,):
        one = (codec.height, codec.width, codec.channels)
        array = brightnesses(path, array[None] if array.shape in (one, one[:2]) else array, codec.levels, notes)
    else:
        check_token_rows(path, array)
    values = list(array if array.ndim > 2 else array + 0)
    return Inputs(values, lambda at: f"{path}, item {at}", ["item"], [[str(at)] for at in range(len(array))], notes)


def one_column(table: Table, name: str | None) -> Inputs:
    found = [at for each in ([name] if name else VALUE_COLUMNS) if (at := table.find(each)) is not None]
    if not found and (name or len(table.names) > 1):
        raise DataError(f"{table.source}: name the column to read with --column: one of {listing(table.names)}")
    at = found[0] if found else 0
    return Inputs([row[at] for row in table.rows], table.place, table.names, table.rows, table.notes)


def _rows(path: Path, codec: TableCodec, how: Reading) -> Inputs:
    table = read_table(path, how.header if codec.has_header or how.header is not None else False)
    if not codec.has_header and how.header is None and {*map(str.strip, table.rows[0])} >= {*_names(codec)}:
        table = read_table(path, True) if len(table.rows) > 1 and codec.length > 2 else table
    if codec.has_header and not table.has_header and len(table.names) == codec.length:
        table.names = _names(codec)
    found = {column.name: table.find(column.name) for column in codec.columns}
    absent = [name for name, at in found.items() if at is None]
    if absent and (not how.with_holes or len(absent) == codec.length):
        raise DataError(f"{path}: has no column {listing(absent)}; its header is {listing(table.names)}")
    notes = table.notes
    if extra := [
        name for at, name in enumerate(table.names) if at not in found.values() and not codec.is_ignored(name)
    ]:
        notes.append(f"{path}: the model has no column {', '.join(map(quote, extra[:12]))}, so it plays no part")

    values: list[dict[str, str | None]] = [{} for _ in table.rows]
    marks: dict[str, str] = {}
    for column in codec.columns:
        if (at := found[column.name]) is None:
            continue
        cells, is_numeric = table.column(at), isinstance(column, Numeric)
        distinct = dict.fromkeys(cells)
        meaning: dict[str, str | None] = {}
        if is_numeric:
            plain, marks[column.name] = spell_numbers(table, at, distinct, how.decimal)
            meaning |= plain
        for cell in distinct:
            if not codec.text_of(cell) or (is_numeric and cell.casefold() in NO_NUMBER):
                meaning[cell] = None if how.with_holes else ""
        for value, cell in zip(values, cells, strict=True):
            value[column.name] = meaning.get(cell, cell)
    return Inputs(values, table.place, table.names, table.rows, notes, table, marks)


def _names(codec: TableCodec) -> list[str]:
    return [column.name for column in codec.columns]
