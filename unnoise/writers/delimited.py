"""Rows of cells as CSV or TSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from unnoise.codecs import Cell
from unnoise.files import format_of
from unnoise.readers.grids import FORMULA_STARTS

_HARMLESS = re.compile(r"[-+][$€£¥]?[0-9., ]*([eE][-+]?[0-9]+)?%?")
"""A signed number, or a sign alone."""


def separator_for(path: Path | None, usual: str) -> str:
    if path and format_of(path) in (".tsv", ".tab"):
        return "\t"
    return "," if path and usual == "\t" else usual


def delimited(rows: Iterable[Sequence[Cell]], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Cell) -> Cell:
    """With an apostrophe before what a spreadsheet would run as a formula. The readers take it off again."""
    is_formula = isinstance(cell, str) and cell.startswith(FORMULA_STARTS) and not _HARMLESS.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
