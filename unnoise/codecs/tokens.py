"""Rows of integers, all of one length."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from unnoise.codecs.base import Codec, Value


class TokensCodec(Codec):
    kind: Literal["tokens"] = "tokens"
    length: int = Field(ge=1)
    symbols: int = Field(ge=1)

    def decode(self, tokens: list[int], hole: str = "_", within: Sequence[float] | None = None) -> Value:
        return [token if token < self.symbols else None for token in tokens]
