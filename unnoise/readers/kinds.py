"""Telling which kind of model a file, or data in memory, calls for."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from unnoise.errors import DataError
from unnoise.files import format_of
from unnoise.readers.arrays import is_array_file, read_array
from unnoise.readers.grids import SAMPLE_LINES, TABLE_FORMATS, separator_of
from unnoise.readers.images import IMAGE_FORMATS
from unnoise.readers.sequences import open_lines
from unnoise.schemas.training import Kind

LINES_SEEN = 2000


def kind_of_file(path: Path) -> Kind:
    if path.is_dir():
        return "image"
    if str(path) == "-" or path.is_fifo():
        raise DataError(f"{path}: a pipe can be read only once, so say what it holds with --kind")
    if format_of(path) in IMAGE_FORMATS:
        raise DataError(f"{path}: is a single image; name a folder of them")
    if format_of(path) in TABLE_FORMATS:
        return "table"
    if is_array_file(path) or format_of(path) == ".npy":
        return "tokens" if read_array(path).ndim <= 2 else "image"
    numbered, is_fasta = open_lines(path)
    if is_fasta:
        return "sequence"
    lines = [text for _, text in islice(numbered, LINES_SEEN)]
    if _is_delimited(lines[:SAMPLE_LINES]):
        return "table"
    one_word = sum(len(line.split()) == 1 for line in lines)
    return "sequence" if len(lines) > 1 and one_word >= 0.8 * len(lines) else "text"


def kind_of_values(values: Any) -> Kind:
    first = values[0]
    if isinstance(first, Mapping):
        return "table"
    if isinstance(first, str):
        return "image" if first.startswith("data:image/") else "sequence"
    is_picture = hasattr(first, "getpixel") or getattr(first, "ndim", 0) > 1
    return "image" if is_picture or (isinstance(first, list) and first and isinstance(first[0], list)) else "tokens"


def _is_delimited(lines: list[str]) -> bool:
    if len(lines) < 2 or not (mark := separator_of(lines)):
        return False
    counts = ["".join(line.split('"')[::2]).count(mark) for line in lines]
    return counts[-1] > 0 and counts.count(counts[-1]) >= 0.9 * len(counts) - 1
