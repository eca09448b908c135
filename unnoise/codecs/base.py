"""What every codec does. Lists of integers are handled here, since every kind accepts them."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field

from unnoise.errors import InvalidRequest, quote

HOLE = -1
Value = str | list[int | None]


class Codec(BaseModel, ABC):
    """Methods that may adjust their input append what they did to `warnings`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: str
    length: int = Field(ge=1)

    if TYPE_CHECKING:  # a field in some codecs and derived in others

        @property
        def symbols(self) -> int: ...

    @property
    def min_length(self) -> int:
        return self.length

    @abstractmethod
    def decode(self, tokens: list[int], hole: str = "_") -> Value:
        """The value for `tokens`. A state that is only noise, such as the mask, shows as a hole."""

    def encode(self, value: object, warnings: list[str]) -> list[int]:
        tokens = self._tokens(value, None, warnings)
        if len(tokens) < self.min_length:
            raise self._wrong_length(len(tokens))
        return tokens

    def encode_partial(self, value: object, hole: str, warnings: list[str]) -> list[int]:
        """Tokens with `HOLE` in the holes. A prefix may be shorter than any whole value."""
        return self._tokens(value, hole, warnings)

    def token(self, symbol: object, warnings: list[str]) -> int:
        if isinstance(symbol, Integral) and not isinstance(symbol, bool) and 0 <= int(symbol) < self.symbols:
            return int(symbol)
        raise InvalidRequest(f"{quote(symbol)} is not a token; tokens are integers from 0 to {self.symbols - 1}")

    def position(self, key: int | str) -> int:
        if (text := str(key)).isdecimal() and len(text) < 12 and int(text) < self.length:
            return int(text)
        raise InvalidRequest(f"{quote(key)} is not a position; positions run from 0 to {self.length - 1}")

    def _tokens(self, value: object, hole: str | None, warnings: list[str]) -> list[int]:
        if hasattr(value, "tolist"):
            value = value.tolist()
        if not isinstance(value, list | tuple):
            raise InvalidRequest(f"must be {self._accepted}, not {quote(value)}")
        if len(value) > self.length:
            raise self._wrong_length(len(value))
        return [HOLE if item is None and hole else Codec.token(self, item, warnings) for item in value]

    @property
    def _accepted(self) -> str:
        return "a list of integers"

    def _wrong_length(self, length: int) -> InvalidRequest:
        allowed = f"exactly {self.length}" if self.min_length == self.length else f"{self.min_length} to {self.length}"
        return InvalidRequest(f"has {length} symbols; this model takes {allowed}")
