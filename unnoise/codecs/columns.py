"""The columns of a table. Each has its own tokens, of which the last stands for any rare or unseen value."""

import math
import re
from bisect import bisect_right
from datetime import datetime, time
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from unnoise.codecs.base import Cell, warn_once
from unnoise.errors import InvalidRequest, quote

OTHER = "<other>"
NO_NUMBER = {"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
"""What people put in a numeric column to say that a cell is missing."""
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")


def cell_text(cell: Any) -> str:
    """One spelling for a cell, whether it came from JSON, a spreadsheet or a DataFrame."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list | dict | tuple):
        raise InvalidRequest(f"a cell must be a string or a number, not {quote(cell)}")
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).lower() if isinstance(cell, bool) else str(cell).removesuffix(".0")


class BaseColumn(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str

    def _as_other(self, text: str, other: int, warnings: list[str]) -> int:
        if text != OTHER:
            what = f"{quote(text)} was" if text else "a missing cell was"
            warn_once(warnings, f"column {quote(self.name)}: {what} rare or unseen in training, so counts as {OTHER}")
        return other


class Categorical(BaseColumn):
    type: Literal["categorical"] = "categorical"
    values: list[str] = Field(description='Token i is the i-th value, and "" is a missing cell.')

    @property
    def size(self) -> int:
        return len(self.values) + 1

    def exact(self, text: str, warnings: list[str]) -> int | None:
        """The token that stands for just this value, if there is one."""
        if (token := self._index.get(text)) is None and (token := self._loosely.get(_loose(text))) is not None:
            warn_once(warnings, f"column {quote(self.name)}: {quote(text)} was read as {quote(self.values[token])}")
        return token

    def encode(self, text: str, warnings: list[str]) -> int:
        token = self.exact(text, warnings)
        return self._as_other(text, self.size - 1, warnings) if token is None else token

    def decode(self, token: int, within: float) -> Cell:
        return self.values[token] if token < len(self.values) else OTHER if token < self.size else None

    @cached_property
    def _index(self) -> dict[str, int]:
        return {value: token for token, value in enumerate([*self.values, OTHER])}

    @cached_property
    def _loosely(self) -> dict[str | float, int]:
        return {_loose(value): token for token, value in reversed(list(enumerate(self.values)))}


class Numeric(BaseColumn):
    type: Literal["numeric"] = "numeric"
    bins: list[tuple[float, float, float]] = Field(
        min_length=1, description="The lowest, middle and highest training value in each; token i is the i-th bin."
    )
    decimals: int | None = Field(description="What samples are rounded to; 0 makes them integers.")
    has_missing: bool = Field(description="Whether the token after the bins is a missing cell.")

    @property
    def size(self) -> int:
        return len(self.bins) + self.has_missing + 1

    def exact(self, text: str, warnings: list[str]) -> int | None:
        if text.casefold() in NO_NUMBER:
            return len(self.bins) if self.has_missing else None
        if not NUMBER.fullmatch(text):
            return self.size - 1 if text == OTHER else None
        return next((token for token, (low, _, high) in enumerate(self.bins) if low == high == float(text)), None)

    def encode(self, text: str, warnings: list[str]) -> int:
        if NUMBER.fullmatch(text):
            return self._bin(float(text), warnings)
        if text != OTHER and text.casefold() not in NO_NUMBER:
            raise InvalidRequest(f"column {quote(self.name)} is numeric, but has {quote(text)}")
        token = self.exact(text, warnings)
        return self._as_other("", self.size - 1, warnings) if token is None else token

    def decode(self, token: int, within: float) -> Cell:
        if token >= len(self.bins):
            return None if token >= self.size else OTHER if token == self.size - 1 else ""
        low, middle, high = self.bins[token]
        number = middle + (2 * within - 1) * (high - middle if within > 0.5 else middle - low)
        number = min(max(number if self.decimals is None else round(number, self.decimals), low), high)
        return int(number) if self.decimals == 0 else number

    def _bin(self, number: float, warnings: list[str]) -> int:
        below = bisect_right(self._lows, number) - 1
        if below >= 0 and number <= self.bins[below][2]:
            return below
        name, lowest, highest = quote(self.name), self.bins[0][0], self.bins[-1][2]
        if not lowest <= number <= highest:
            span = f"{lowest:.10g} to {highest:.10g}"
            warn_once(warnings, f"column {name}: {number:.10g} is outside the training range, {span}; its end was used")
            return max(below, 0)

        # Between two bins. One that holds a single value is kept for that value if the other is a range.
        def remoteness(token: int) -> tuple[bool, float]:
            low, _, high = self.bins[token]
            return low == high, max(low - number, number - high)

        is_single, _ = remoteness(token := min(below, below + 1, key=remoteness))
        if is_single:
            nearest = f"{self.bins[token][0]:.10g}"
            warn_once(warnings, f"column {name}: {number:.10g} was not seen in training, so counts as {nearest}")
        return token

    @cached_property
    def _lows(self) -> list[float]:
        return [low for low, _, _ in self.bins]


Column = Annotated[Categorical | Numeric, Field(discriminator="type")]


def _loose(text: str) -> str | float:
    """What a spreadsheet may change without changing the meaning: letter case, and the spelling of a number."""
    if NUMBER.fullmatch(text) and math.isfinite(number := float(text)) and abs(number) < 2**53:
        return number
    return text.casefold()
