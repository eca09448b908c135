"""The cells of a CSV, TSV, xlsx or Parquet file, as text, before anything is made of them."""

import csv
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, islice
from pathlib import Path

from unnoise.codecs.columns import cell_text
from unnoise.errors import DataError
from unnoise.files import format_of, reading, text_pieces

SHEET_FORMATS = {".xlsx", ".xlsm", ".xls", ".ods"}
TABLE_FORMATS = {".csv", ".tsv", ".tab", ".parquet", *SHEET_FORMATS}
SEPARATORS = "\t;|,"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SAMPLE_LINES = 60


@dataclass
class Grid:
    rows: list[list[str]]
    numbers: list[int]
    """Where each row begins in the file, from 1."""
    unit: str = "row"
    separator: str | None = None
    note: str | None = None


def read_grid(path: Path) -> Grid:
    """Rows with nothing in them are left out."""
    if format_of(path) in SHEET_FORMATS:
        return _sheet(path)
    if format_of(path) == ".parquet":
        return _parquet(path)
    lines = text_pieces(path)
    sample = list(islice(lines, SAMPLE_LINES))
    separator = separator_of(sample) or ","
    grid = _filled(_delimited(path, chain(sample, lines), separator))
    grid.unit, grid.separator = "line", separator
    return grid


def separator_of(lines: list[str]) -> str | None:
    """The mark that cuts the most lines into the same number of cells. Decimal commas make `,` the last choice."""

    def agreeing(mark: str) -> int:
        unquoted = ("".join(line.split('"')[::2]) for line in lines)
        return max(Counter(line.count(mark) for line in unquoted if mark in line).values(), default=0)

    best = max(SEPARATORS, key=agreeing)
    return best if agreeing(best) > sum(bool(line.strip()) for line in lines) // 4 else None


def _delimited(path: Path, lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader, begins = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield begins, [_unescaped(cell) for cell in cells]
            begins = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}, line {begins}: {error}; a quotation mark may be left open") from None


def _unescaped(cell: str) -> str:
    """Undo the apostrophe with which a cell is kept from running as a formula."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def _filled(rows: Iterator[tuple[int, list[str]]]) -> Grid:
    grid = Grid([], [])
    for number, cells in rows:
        if any(map(str.strip, cells)):
            grid.rows.append(list(map(sys.intern, cells)))  # most cells repeat
            grid.numbers.append(number)
    return grid


def _sheet(path: Path) -> Grid:
    """The largest visible sheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with reading(path) as file:
            book = CalamineWorkbook.from_filelike(file)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name) for name in visible or book.sheet_names]
        sheet = max(sheets, key=lambda each: each.height * each.width)
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise DataError(f"{path}: not a spreadsheet that can be read: {error}") from None
    grid = _filled(enumerate(([cell_text(cell) for cell in row] for row in rows), 1))
    if sum(each.height > 0 for each in sheets) > 1:
        grid.note = f"{path}: read its largest sheet, {sheet.name!r}"
    return grid


def _parquet(path: Path) -> Grid:
    import duckdb

    # From a copy, since DuckDB would take a name with * or [ for a pattern, and cannot unzip.
    with tempfile.NamedTemporaryFile(suffix=".parquet") as copy, reading(path) as file, duckdb.connect() as database:
        copy.writelines(file)
        copy.flush()
        try:
            table = database.read_parquet(copy.name).select("COLUMNS(*)::VARCHAR")
            names, rows = table.columns, table.fetchall()
        except duckdb.Error:
            raise DataError(f"{path}: not a whole Parquet file; it may be cut short") from None
    kept = [not name.startswith("__index_level_") for name in names]  # pandas stores its index as columns
    cells = ([(cell or "").removesuffix(" 00:00:00") for cell in compress(row, kept)] for row in [names, *rows])
    return _filled(enumerate(cells))
