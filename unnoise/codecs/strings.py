"""Strings, one symbol a character: whole items of varying length, or running text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

from pydantic import Field

from unnoise.codecs.base import HOLE, Codec, warn_once
from unnoise.errors import InvalidRequest, quote


class StringCodec(Codec):
    accepts: ClassVar[str] = "a string or a list of integers"

    length: int = Field(ge=1)
    alphabet: str = Field(min_length=1, description="Token i is the i-th character.")

    @property
    def symbols(self) -> int:
        return len(self.alphabet)

    @property
    def min_length(self) -> int:
        return 1

    def decode(self, tokens: list[int], hole: str = "_", within: Sequence[float] | None = None) -> str:
        alphabet, symbols = self.alphabet, self.symbols
        return "".join([alphabet[token] if token < symbols else hole for token in tokens])

    def token(self, symbol: Any, warnings: list[str], position: int | None = None) -> int:
        if not isinstance(symbol, str):
            return self._index_token(symbol, None)
        if symbol in self._index:
            return self._index[symbol]
        if (other := symbol.swapcase()) not in self._index:
            where = "" if position is None else f" at position {position}"
            raise InvalidRequest(f"{quote(symbol)}{where} is not in this model's alphabet, {quote(self.alphabet, 120)}")
        warn_once(warnings, f"{symbol!r} was read as {other!r}, the letter case that this model knows")
        return self._index[other]

    def _tokens(self, value: Any, hole: str | None, warnings: list[str]) -> list[int]:
        if not isinstance(value, str):
            return super()._tokens(value, hole, warnings)
        self._check_not_too_long(value)
        if hole and hole in value and hole in self._index:
            warn_once(warnings, f"{hole!r} was read as a hole, though it is also a symbol; set `hole` to keep it")
        tokens = {hole: HOLE} | {
            symbol: self.token(symbol, warnings, None if symbol in self._index else value.index(symbol))
            for symbol in dict.fromkeys(value)
            if symbol != hole
        }
        return [tokens[symbol] for symbol in value]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {symbol: token for token, symbol in enumerate(self.alphabet)}


class SequenceCodec(StringCodec):
    kind: Literal["sequence"] = "sequence"


class TextCodec(StringCodec):
    kind: Literal["text"] = "text"
    windowed: ClassVar[bool] = True
