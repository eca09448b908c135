"""Strings as the tokenizer of an imported language model cuts them. A token is the tokenizer's own id."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

from pydantic import Field, SerializationInfo, field_serializer

from unnoise.codecs.base import HOLE, WHOLE, Codec, warn_once
from unnoise.errors import InvalidRequest, extra, quote

LONGEST_TOKEN = 128
"""In characters. A text too long even at this rate is refused before it is cut up."""


class SubwordCodec(Codec):
    accepts: ClassVar[str] = "a string or a list of integers"

    kind: Literal["sequence"] = "sequence"
    length: int = Field(ge=1)
    symbols: int = Field(ge=2)
    special: list[int] = Field(description="Tokens that are never sampled or scored.")
    mask: str = Field(description="The tokenizer's own spelling of a hole, which is accepted too.")
    tokenizer: str | None = Field(repr=False, description="Null in replies, for its size.")

    @field_serializer("tokenizer")
    def _only_in_whole(self, tokenizer: str | None, info: SerializationInfo) -> str | None:
        return tokenizer if info.context == WHOLE else None

    @property
    def min_length(self) -> int:
        return 1

    def decode(self, tokens: list[int], hole: str = "_", within: Sequence[float] | None = None) -> str:
        mask = self._tokenizer.token_to_id(self.mask)
        ids = [token if token < self.symbols else mask for token in tokens]
        return self._tokenizer.decode(ids, skip_special_tokens=False).replace(self.mask, hole)

    def pieces(self, tokens: list[int]) -> list[str]:
        return [self._tokenizer.decode([token]) for token in tokens]

    def spellings(self, symbol: Any, warnings: list[str], position: int | None = None) -> set[int]:
        """A word with and without a space before it, or else a piece as the tokenizer spells it."""
        if not isinstance(symbol, str):
            return {self._index_token(symbol, None)}
        cuts = [self._cut(text, warnings) for text in (symbol, f" {symbol}")]
        if whole := {tokens[0] for tokens in cuts if len(tokens) == 1}:
            return whole
        if (token := self._tokenizer.token_to_id(symbol)) is None:
            raise InvalidRequest(f"{quote(symbol)} is {len(cuts[0])} of this model's tokens, not one")
        return {self._index_token(token, None)}

    def _index_token(self, token: object, position: int | None) -> int:
        if (index := super()._index_token(token, position)) in self._special:
            raise InvalidRequest(f"token {index} is special; the network adds those that it needs")
        return index

    def _tokens(self, value: Any, hole: str | None, warnings: list[str]) -> list[int]:
        if not isinstance(value, str):
            tokens = super()._tokens(value, hole, warnings)
            return [token if token == HOLE else self._index_token(token, None) for token in tokens]
        if len(value) > LONGEST_TOKEN * self.length:
            raise InvalidRequest(f"has {len(value):,} characters; this model takes 1 to {self.length} tokens")
        *earlier, last = re.split(f"{re.escape(self.mask)}|{re.escape(hole)}", value) if hole else [value]
        # The space before a word is part of its token, so it goes with the hole.
        tokens = [token for text in earlier for token in (*self._cut(text.rstrip(" "), warnings), HOLE)]
        return tokens + self._cut(last, warnings)

    def _cut(self, text: str, warnings: list[str]) -> list[int]:
        if re.search("[\ud800-\udfff]", text):
            raise InvalidRequest("has half of a surrogate pair, which is no character")
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        for token, (start, stop) in zip(encoding.ids, encoding.offsets, strict=True):
            if token in self._special or token >= self.symbols:
                raise InvalidRequest(f"this model's tokenizer has no token for {quote(text[start:stop])}")
        normaliser = self._tokenizer.normalizer
        if normaliser and "".join(normaliser.normalize_str(text).split()) != "".join(text.split()):
            warn_once(warnings, "the text was read in this model's normal form, which may have no capitals or accents")
        return encoding.ids

    def _wrong_length(self, length: int) -> InvalidRequest:
        return InvalidRequest(f"has {length} tokens; this model takes 1 to {self.length}")

    @cached_property
    def _special(self) -> frozenset[int]:
        return frozenset(self.special)

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = extra("tokenizers", "transformers").Tokenizer.from_str(self.tokenizer)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[CLS]" in a user's text stays text
        return tokenizer
