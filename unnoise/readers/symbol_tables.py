"""Tables of numbers with a row for each symbol: a transition matrix, or embeddings."""

import csv
import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unnoise.errors import DataError, quote
from unnoise.files import read_text
from unnoise.readers.grids import SEPARATORS

Table = NDArray[np.float64]


def read_symbol_table(path: Path, alphabet: list[str], square: bool) -> Table:
    """Rows in the order of `alphabet`, from `.npy`, `.json` or delimited text.

    Text may name its rows in a first column, and its columns in a header. Named rows, and the named columns of a
    `square` table, may come in any order; in a square table, names beyond the alphabet are noise states.
    """
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".json"):
        return _from_text(path, alphabet, square)
    try:
        return np.array(np.load(path) if suffix == ".npy" else json.loads(read_text(path)), dtype=np.float64)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None
    except DataError:
        raise
    except (ValueError, TypeError, EOFError):
        raise DataError(f"{path}: not an array of numbers with rows of equal length") from None


def _from_text(path: Path, alphabet: list[str], square: bool) -> Table:
    rows = _cells(path)
    body = [(line, cells) for line, cells in rows if len(cells) > 1]  # a title is a single cell
    if not body:
        raise DataError(f"{path}: has no rows of two or more cells")
    header = body.pop(0)[1] if _number(body[0][1][0]) is None and _is_header(body, square) else None
    if not body:
        raise DataError(f"{path}: has a header but no rows")
    width = len(body[0][1])
    named = any(_number(cells[0]) is None for _, cells in body) or (square and bool(header) and width > len(body))
    table = np.empty((len(body), width - named))
    for row, (line, cells) in enumerate(body):
        if len(cells) != width:
            raise DataError(f"{path}, line {line}: has {len(cells)} cells, but line {body[0][0]} has {width}")
        for column, cell in enumerate(cells[named:]):
            if (number := _number(cell)) is None:
                raise DataError(f"{path}, line {line}: {quote(cell)} is not a number")
            table[row, column] = number

    columns = header[-table.shape[1] :] if header and square else None
    names = [cells[0] for _, cells in body] if named else columns
    if names is None:
        return table
    columns = columns and [_spelling(path, name, names) for name in columns]
    wanted = [_spelling(path, symbol, names) for symbol in alphabet]
    wanted += [name for name in names if name not in wanted] if square else []
    if len(set(names)) != len(names) or len(names) != len(table) or sorted(columns or names) != sorted(names):
        raise DataError(f"{path}: each row needs a name of its own, and the columns of a matrix the same names")
    table = table[[names.index(name) for name in wanted]]
    return (
        table[:, [(columns or names).index(name) for name in wanted]]
        if square and len(table.T) == len(names)
        else table
    )


def _cells(path: Path) -> list[tuple[int, list[str]]]:
    lines = [(number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    last = lines[-1][1] if lines else ""
    separator = next((mark for mark in SEPARATORS if mark in last), " ")
    rows = []
    for number, line in lines:
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        except csv.Error as error:
            raise DataError(f"{path}, line {number}: {error}") from None
        while cells and not cells[-1]:
            cells.pop()
        rows.append((number, cells))
    return rows


def _is_header(body: list[tuple[int, list[str]]], square: bool) -> bool:
    """For a first row that begins with text: a header, rather than the first named row?"""
    first = body[0][1]
    return not first[0] or _number(first[-1]) is None or (square and len(body) == len(first))


def _spelling(path: Path, symbol: str, names: list[str]) -> str:
    for name in (symbol, *names):
        if name in names and name.casefold() == symbol.casefold():
            return name
    raise DataError(f"{path}: has no row for the symbol {symbol!r}")


def _number(cell: str) -> float | None:
    """A decimal with a point or a comma, a percentage, or a fraction such as 1/3."""
    top, _, bottom = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("%", "/100").partition("/")
    try:
        return float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        return None
