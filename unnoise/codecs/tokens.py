"""Rows of integers, all of one length."""

from typing import Literal

from pydantic import Field

from unnoise.codecs.base import Codec, Value


class TokensCodec(Codec):
    kind: Literal["tokens"] = "tokens"
    symbols: int = Field(ge=1)

    def decode(self, tokens: list[int], hole: str = "_") -> Value:
        return [token if token < self.symbols else None for token in tokens]
