"""Strings of varying length, one symbol a character."""

from collections.abc import Collection
from functools import cached_property
from typing import Literal, Self

from pydantic import Field

from unnoise.codecs.base import HOLE, Codec
from unnoise.errors import InvalidRequest, quote


class SequenceCodec(Codec):
    kind: Literal["sequence"] = "sequence"
    alphabet: str = Field(min_length=1, description="Token i is the i-th character.")

    @classmethod
    def fit(cls, values: Collection[str]) -> Self:
        return cls(alphabet="".join(sorted(set().union(*values))), length=max(map(len, values)))

    @property
    def symbols(self) -> int:
        return len(self.alphabet)

    @property
    def min_length(self) -> int:
        return 1

    def decode(self, tokens: list[int], hole: str = "_") -> str:
        alphabet, symbols = self.alphabet, self.symbols
        return "".join([alphabet[token] if token < symbols else hole for token in tokens])

    def token(self, symbol: object, warnings: list[str]) -> int:
        if not isinstance(symbol, str):
            return super().token(symbol, warnings)
        if symbol in self._index:
            return self._index[symbol]
        if (other := symbol.swapcase()) not in self._index:
            raise InvalidRequest(f"{quote(symbol)} is not in this model's alphabet, {quote(self.alphabet, 120)}")
        if (warning := f"{symbol!r} was read as {other!r}, the letter case that this model knows") not in warnings:
            warnings.append(warning)
        return self._index[other]

    def _tokens(self, value: object, hole: str | None, warnings: list[str]) -> list[int]:
        if not isinstance(value, str):
            return super()._tokens(value, hole, warnings)
        if len(value) > self.length:
            raise self._wrong_length(len(value))
        if hole and hole in value and hole in self._index:
            warnings.append(f"{hole!r} was read as a hole, though it is also a symbol; set `hole` to keep it")
        return [HOLE if symbol == hole else self.token(symbol, warnings) for symbol in value]

    @property
    def _accepted(self) -> str:
        return "a string or a list of integers"

    @cached_property
    def _index(self) -> dict[str, int]:
        return {symbol: token for token, symbol in enumerate(self.alphabet)}
