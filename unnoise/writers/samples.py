"""Samples in the format that a file's name asks for."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unnoise.codecs import Cell, Codec, ImageCodec, TableCodec, Value
from unnoise.files import format_of
from unnoise.readers.inputs import Inputs
from unnoise.readers.sequences import FASTA_FORMATS
from unnoise.schemas.results import Sample
from unnoise.writers.delimited import delimited, separator_for
from unnoise.writers.pictures import image_grid

_ANY_KIND = (".json", ".gif")
SAMPLE_FORMATS = {
    "sequence": (".txt", ".csv", ".tsv", *sorted(FASTA_FORMATS), *_ANY_KIND),
    "text": (".txt", ".csv", ".tsv", *_ANY_KIND),
    "table": (".csv", ".tsv", ".txt", *_ANY_KIND),
    "image": (".png", ".npy", *_ANY_KIND),
    "tokens": (".npy", ".txt", ".csv", ".tsv", *_ANY_KIND),
}


def sample_file(samples: Sequence[Sample], codec: Codec, partial: Inputs | None, path: Path) -> bytes:
    """`partial` holds the values that the samples complete, in order."""
    buffer = io.BytesIO()
    if format_of(path) == ".npy":
        array = np.array([sample.tokens for sample in samples])
        if isinstance(codec, ImageCodec):
            array = codec.pixels(array) if codec.channels > 1 else codec.pixels(array)[..., 0]
        np.save(buffer, array)
    elif isinstance(codec, ImageCodec):
        image_grid([sample.tokens for sample in samples], codec).save(buffer, "PNG")
    else:
        buffer.write(sample_text(samples, codec, partial, path).encode())
    return buffer.getvalue()


def sample_text(samples: Sequence[Sample], codec: Codec, partial: Inputs | None, path: Path | None) -> str:
    values: list[Any] = [sample.value for sample in samples]
    suffix, each = format_of(path) if path else "", len(values) // len(partial.rows if partial else [None])
    if isinstance(codec, TableCodec):
        if partial and partial.table:
            return delimited(_filled(partial, values, codec), separator_for(path, partial.table.separator or ","))
        header = [list(values[0])] if codec.has_header else []
        return delimited([*header, *(list(row.values()) for row in values)], separator_for(path, ","))
    if suffix in FASTA_FORMATS:
        ids = [row[0] for row in partial.rows] if partial and partial.names[0] == "id" else None
        names = (f"{ids[at // each]} sample_{at % each}" if ids else f"sample_{at}" for at in range(len(values)))
        return "".join(f">{' '.join(name.split())}\n{value}\n" for name, value in zip(names, values, strict=True))
    if suffix in (".csv", ".tsv"):
        rows = values if codec.kind == "tokens" else [["value"], *([value] for value in values)]
        return delimited(rows, separator_for(path, ","))
    if codec.kind == "text":
        return "\n---\n".join(values) + "\n"
    return "".join(f"{one_line(value)}\n" for value in values)


def one_line(value: Value) -> str:
    if isinstance(value, str):
        return value.replace("\n", "\N{PILCROW SIGN}")
    cells = value.values() if isinstance(value, dict) else value
    return (", " if isinstance(value, dict) else " ").join("_" if cell is None else str(cell) for cell in cells)


def _filled(partial: Inputs, values: list[dict[str, Cell]], codec: TableCodec) -> Iterator[list[Cell]]:
    """The user's own table, changed only in its holes. A column that it lacked comes last."""
    table = partial.table
    assert table
    place = {column.name: table.find(column.name) for column in codec.columns}
    absent = [name for name, at in place.items() if at is None]
    if table.has_header:
        yield [*table.names, *absent]
    for index, value in enumerate(values):
        source = index * len(table.rows) // len(values)
        row: list[Cell] = list(table.rows[source])
        for name, cell in partial.values[source].items():
            if cell is None and (at := place[name]) is not None:
                row[at] = str(value[name]).replace(".", ",") if partial.decimal_marks.get(name) == "," else value[name]
        yield row + [value[name] for name in absent]
