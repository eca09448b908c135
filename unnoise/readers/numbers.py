"""Numbers as spreadsheets show them: 1,234.5 or 1.234,5, with a currency, a percent sign, or brackets for a minus."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

from unnoise.codecs.columns import NUMBER
from unnoise.errors import DataError, quote
from unnoise.readers.tables import Table

_DECORATION = re.compile(r"[$€£¥\s'\u2019]")
_STYLES = {
    decimal: re.compile(
        rf"[-+]?([1-9][0-9]{{0,2}}(\{group}[0-9]{{3}})+|[0-9]*)(\{decimal}[0-9]*)?([eE][-+]?[0-9]{{1,2}})?"
    )
    for decimal, group in (".,", ",.")
}


class Spelling(NamedTuple):
    plain: dict[str, str]
    """Of each cell that is a number."""
    decimal: str


def spell_numbers(table: Table, column: int, cells: Collection[str], decimal: str | None) -> Spelling:
    """How a column's `cells` spell their numbers. One decimal mark holds for the column."""
    point, comma = ({cell: plain for cell in cells if (plain := _plain(cell, mark))} for mark in ".,")
    if decimal or len(point) != len(comma):
        has_commas = decimal == "," if decimal else len(comma) > len(point)
        return Spelling(comma, ",") if has_commas else Spelling(point, ".")
    doubtful = next((cell for cell in cells if point.get(cell) != comma.get(cell)), None)
    # Where commas part cells, or numbers are stored as such, a point is a decimal mark.
    if doubtful is None or table.separator in (",", None) or (table.separator != ";" and "," not in doubtful):
        return Spelling(point, ".")
    raise DataError(
        f"{table.place(table.column(column).index(doubtful))}: {quote(doubtful)} in column "
        f"{quote(table.names[column])} may have a decimal mark or a thousands mark; pass --decimal . or --decimal ,"
    )


def _plain(cell: str, decimal: str) -> str | None:
    text = _DECORATION.sub("", cell).replace("\N{MINUS SIGN}", "-")
    text = re.sub(r"^\((.*)\)$", r"-\1", text)
    if not _STYLES[decimal].fullmatch(number := text.removesuffix("%")):
        return None
    number = number.replace("," if decimal == "." else ".", "").replace(",", ".")
    if not NUMBER.fullmatch(number) or len(number) > 60:
        return None
    return f"{Decimal(number).scaleb(-2):f}" if text.endswith("%") else number
