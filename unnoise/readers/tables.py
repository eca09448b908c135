"""From a grid of cells to a table: finding the header, and refusing ragged rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unnoise.codecs.columns import NUMBER, cell_text
from unnoise.errors import DataError, InvalidRequest, quote
from unnoise.files import format_of
from unnoise.readers.grids import Grid, read_grid


@dataclass
class Table:
    source: str
    names: list[str]
    rows: list[list[str]]
    """Cells as they were written."""
    numbers: Sequence[int]
    unit: str = "row"
    separator: str | None = None
    has_header: bool = True
    notes: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[row]}"

    def find(self, name: str) -> int | None:
        """A column, whatever the letter case of its name."""
        if name in self.names:
            return self.names.index(name)
        return next((at for at, own in enumerate(self.names) if own.casefold() == name.strip().casefold()), None)

    def column(self, index: int) -> list[str]:
        return [row[index].strip() for row in self.rows]


def read_table(path: Path, header: bool | None = None) -> Table:
    """With `header` None, the first full row is the header unless it is all numbers."""
    grid = read_grid(path)
    if not grid.rows:
        raise DataError(f"{path}: the file is empty")
    notes = [grid.note] if grid.note else []
    if skipped := _title_rows(grid, header):
        notes.append(f"{path}: left out what is above {grid.unit} {grid.numbers[skipped]}, taking it for a title")
    rows, numbers = _rectangle(path, grid, skipped), grid.numbers[skipped:]
    first = [cell.strip() for cell in rows[0]]
    if header is None:
        header = format_of(path) == ".parquet" or not _looks_like_data(first)
        if not header:
            notes.append(f"{path}: its first row is all numbers, so it was read as data; --header makes it a header")

    names = [(header and cell) or str(index) for index, cell in enumerate(first)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"{path}, {grid.unit} {numbers[0]}: the header has {quote(repeated[0])} more than once; "
            "if this row is data, pass --no-header"
        )
    # A header comes again where files were joined end to end.
    repeats = header and len(names) > 1 and not _is_numbers(first)
    kept = [index for index in range(header, len(rows)) if not (repeats and rows[index] == rows[0])]
    if not kept:
        raise DataError(f"{path}: has a header but no rows")
    return Table(
        str(path),
        names,
        [rows[at] for at in kept],
        [numbers[at] for at in kept],
        grid.unit,
        grid.separator,
        header,
        notes,
    )


def table_of(source: str, rows: list[Any]) -> Table:
    """From mappings of column to cell, in which an absent cell is missing; or from lists, as with no header."""
    has_header = isinstance(rows[0], Mapping)
    for index, row in enumerate(rows):
        if not (isinstance(row, Mapping) if has_header else isinstance(row, list | tuple) and len(row) == len(rows[0])):
            raise DataError(f"{source}, row {index}: must be like the first row, a mapping or a list of its length")
    keys = list(dict.fromkeys(key for row in rows for key in row)) if has_header else range(len(rows[0]))
    try:
        cells = [list(map(cell_text, map(row.get, keys) if has_header else row)) for row in rows]
    except InvalidRequest as error:
        raise DataError(f"{source}: {error.detail}") from None
    return Table(source, [str(key).strip() for key in keys], cells, range(len(rows)), has_header=has_header)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _title_rows(grid: Grid, header: bool | None) -> int:
    """Rows at the top that fill half the table's width or less. Data with no header may be as sparse, if as wide."""
    sample = grid.rows[:200]
    usual = Counter(map(len, sample)).most_common(1)[0][0] if header is False else 0
    widest = max(map(_filled, sample))
    for index, row in enumerate(sample[:-1]):
        is_index_header = len(row) == 2 and not row[0]  # as pandas writes a single column
        if 2 * _filled(row) > widest or len(row) == usual or is_index_header:
            return index
    return len(sample) - 1 if header is not False and 2 * _filled(sample[-1]) > widest else 0


def _rectangle(path: Path, grid: Grid, skipped: int) -> list[list[str]]:
    """The rows after `skipped`, without the columns at either side that have nothing in them."""
    rows = grid.rows[skipped:]
    reach = max(at for at, cell in enumerate(rows[0]) if cell.strip()) + 1
    for number, row in zip(grid.numbers[skipped:], rows, strict=True):
        if len(row) < reach or any(map(str.strip, row[len(rows[0]) :])):
            first = f"{grid.unit} {grid.numbers[skipped]}"
            raise DataError(f"{path}, {grid.unit} {number}: has {len(row)} cells, but {first} has {len(rows[0])}")
    used = [at for at in range(len(rows[0])) if any(at < len(row) and row[at].strip() for row in rows)]
    start, stop = used[0], used[-1] + 1
    return [row if len(row) == stop - start else (row + [""] * stop)[start:stop] for row in rows]


def _is_numbers(cells: list[str]) -> bool:
    return all(NUMBER.fullmatch(cell) for cell in cells if cell)


def _looks_like_data(cells: list[str]) -> bool:
    counts_up = len(cells) > 2 and cells in ([str(at + first) for at in range(len(cells))] for first in (0, 1))
    return _is_numbers(cells) and not counts_up
