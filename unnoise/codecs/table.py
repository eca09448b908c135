"""Rows of a table. A position is a column, and its tokens mean nothing in any other."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

from pydantic import Field

from unnoise.codecs.base import HOLE, Cell, Codec
from unnoise.codecs.columns import Column, cell_text
from unnoise.errors import InvalidRequest, listing, quote


class TableCodec(Codec):
    kind: Literal["table"] = "table"
    accepts: ClassVar[str] = "an object of column and cell, or a list of integers"

    columns: list[Column] = Field(min_length=1)
    ignored: list[str] = Field(default_factory=list, description="Columns that training dropped or took labels from.")
    missing: list[str] = Field(default_factory=list, description='Cells that mean the same as "".')
    has_header: bool = Field(True, description="False if columns were named by their place, from 0.")

    @cached_property
    def sizes(self) -> list[int]:
        return [column.size for column in self.columns]

    @property
    def symbols(self) -> int:
        return max(2, *self.sizes)

    @property
    def length(self) -> int:
        return len(self.columns)

    def decode(self, tokens: list[int], hole: str = "_", within: Sequence[float] | None = None) -> dict[str, Cell]:
        cells = zip(self.columns, tokens, within or [0.5] * len(tokens), strict=True)
        return {column.name: column.decode(token, point) for column, token, point in cells}

    def given_cells(self, value: object) -> dict[str, Cell]:
        cells = self._by_position(value).items() if isinstance(value, Mapping) else ()
        return {self.columns[at].name: _plain(cell) for at, cell in cells if not _is_hole(cell)}

    def find(self, name: object) -> int | None:
        """A column's position, whatever the letter case of its name."""
        text = str(name).strip()
        return self._positions.get(text, self._positions.get(text.casefold()))

    def is_ignored(self, name: object) -> bool:
        return str(name).strip().casefold() in map(str.casefold, self.ignored)

    def position(self, key: int | str) -> int:
        if (position := self.find(key)) is None:
            names = listing([column.name for column in self.columns], 30)
            raise InvalidRequest(f"{quote(key)} is not a column; the columns are {names}")
        return position

    def token(self, symbol: Any, warnings: list[str], position: int | None = None) -> int:
        assert position is not None
        column, text, doubts = self.columns[position], self.text_of(symbol), list[str]()
        if (token := column.exact(text, warnings)) is None:
            token = column.encode(text, doubts)
        if doubts:
            raise InvalidRequest(f"column {quote(column.name)} has no value {quote(symbol)}")
        return token

    def banned(self, position: int, cells: Iterable[object]) -> set[int]:
        """The tokens of a column that stand for just these cells."""
        tokens = (self.columns[position].exact(self.text_of(cell), []) for cell in cells)
        return {token for token in tokens if token is not None}

    def text_of(self, cell: object) -> str:
        return "" if (text := cell_text(cell)) in self.missing else text

    def _tokens(self, value: Any, hole: str | None, warnings: list[str]) -> list[int]:
        if hasattr(value, "to_dict"):
            value = value.to_dict()
        if not isinstance(value, Mapping):
            return super()._tokens(value, hole, warnings)
        cells, tokens = self._by_position(value), []
        for position, column in enumerate(self.columns):
            cell = cells.get(position)
            if hole and _is_hole(cell):
                tokens.append(HOLE)
            elif cell is None:
                raise InvalidRequest(f'has no cell for column {quote(column.name)}; a missing cell is written ""')
            else:
                tokens.append(column.encode(self.text_of(cell), warnings))
        return tokens

    def _by_position(self, row: Mapping[Any, Any]) -> dict[int, Any]:
        cells = {}
        for name, cell in row.items():
            if (position := self.find(name)) is None:
                if self.is_ignored(name):
                    continue
                position = self.position(name)
            if position in cells:
                raise InvalidRequest(f"names column {quote(self.columns[position].name)} twice")
            cells[position] = cell
        return cells

    @cached_property
    def _positions(self) -> dict[str, int]:
        exact = {column.name: position for position, column in enumerate(self.columns)}
        return {name.casefold(): position for name, position in exact.items()} | exact


def _is_hole(cell: Any) -> bool:
    """Null, or the NaN of a DataFrame."""
    return cell is None or (isinstance(cell, float) and cell != cell)


def _plain(cell: Any) -> Cell:
    cell = cell.item() if hasattr(cell, "item") else cell
    return cell if type(cell) in (str, int, float) else cell_text(cell)
