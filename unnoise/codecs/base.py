"""What every codec does. Lists of integers are handled here, since every kind accepts them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel, ConfigDict

from unnoise.errors import InvalidRequest, quote

HOLE = -1
WHOLE = {"whole": True}
"""The context in which a codec is serialised with its bulky parts, for a checkpoint or for the API."""
Cell = str | int | float | None
Value = str | list[int | None] | dict[str, Cell]


class Codec(BaseModel, ABC):
    """Methods that may adjust their input append what they did to `warnings`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: str
    accepts: ClassVar[str] = "a list of integers"
    windowed: ClassVar[bool] = False
    """Whether a value longer than `length` is scored in windows, rather than refused."""

    if TYPE_CHECKING:  # fields in some codecs and derived in others

        @property
        def symbols(self) -> int: ...

        @property
        def length(self) -> int: ...

    @property
    def min_length(self) -> int:
        return self.length

    @property
    def sizes(self) -> list[int] | None:
        """How many symbols each position has, where positions differ."""
        return None

    @abstractmethod
    def decode(self, tokens: list[int], hole: str = "_", within: Sequence[float] | None = None) -> Value:
        """The value for `tokens`. A state that is only noise, such as the mask, shows as a hole.

        Where a token stands for a range, `within` has a uniform for each position that picks a point in it.
        """

    def encode(self, value: object, warnings: list[str]) -> list[int]:
        """The tokens of a whole value that one row of the model can hold."""
        return self._fitted(self._tokens(value, None, warnings), self.min_length, self.length)

    def encode_scored(self, value: object, warnings: list[str]) -> list[int]:
        return self._fitted(
            self._tokens(value, None, warnings), self.min_length, None if self.windowed else self.length
        )

    def encode_partial(self, value: object, hole: str, warnings: list[str]) -> list[int]:
        """Tokens with `HOLE` in the holes. A prefix may be shorter than any whole value."""
        return self._fitted(self._tokens(value, hole, warnings), 0, self.length)

    def given_cells(self, value: object) -> dict[str, Cell]:
        """The parts of a partial value that must come back as they were written."""
        return {}

    def token(self, symbol: Any, warnings: list[str], position: int | None = None) -> int:
        """The token for a symbol as a request names it."""
        return self._index_token(int(symbol) if _is_digits(symbol) else symbol, position)

    def spellings(self, symbol: Any, warnings: list[str], position: int | None = None) -> set[int]:
        """Every token that `allow` or `forbid` may mean by a symbol."""
        return {self.token(symbol, warnings, position)}

    def position(self, key: int | str) -> int:
        if _is_digits(str(key)) and (self.windowed or int(key) < self.length):
            return int(key)
        raise InvalidRequest(f"{quote(key)} is not a position; positions run from 0 to {self.length - 1}")

    def _index_token(self, token: object, position: int | None) -> int:
        count = self.sizes[position] if self.sizes and position is not None else self.symbols
        if isinstance(token, Integral) and not isinstance(token, bool) and 0 <= int(token) < count:
            return int(token)
        where = "" if position is None else f" at position {position}"
        raise InvalidRequest(f"{quote(token)} is not a token{where}; tokens there are integers from 0 to {count - 1}")

    def _tokens(self, value: Any, hole: str | None, warnings: list[str]) -> list[int]:
        if hasattr(value, "tolist"):
            value = value.tolist()
        if not isinstance(value, list | tuple):
            raise InvalidRequest(f"must be {self.accepts}, not {quote(value)}")
        self._check_not_too_long(value)
        if not self.sizes and set(map(type, value)) == {int} and min(value) >= 0 and max(value) < self.symbols:
            return list(value)
        return [HOLE if item is None and hole else self._index_token(item, at) for at, item in enumerate(value)]

    def _check_not_too_long(self, value: Sequence[Any]) -> None:
        """Before any work on its symbols, so that the refusal is quick."""
        if not self.windowed and len(value) > self.length:
            raise self._wrong_length(len(value))

    def _fitted(self, tokens: list[int], least: int, most: int | None) -> list[int]:
        if len(tokens) < least or (most is not None and len(tokens) > most):
            raise self._wrong_length(len(tokens))
        return tokens

    def _wrong_length(self, length: int) -> InvalidRequest:
        allowed = f"exactly {self.length}" if self.min_length == self.length else f"{self.min_length} to {self.length}"
        return InvalidRequest(f"has {length} symbols; this model takes {allowed}")


def warn_once(warnings: list[str], warning: str) -> None:
    if warning not in warnings:
        warnings.append(warning)


def _is_digits(text: Any) -> bool:
    return isinstance(text, str) and text.isdecimal() and len(text) < 12
