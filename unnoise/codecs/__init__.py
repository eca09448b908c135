"""Codecs turn users' values into tokens and back. There is one for each kind of model."""

from typing import Annotated

from pydantic import Field

from unnoise.codecs.base import HOLE, Codec, Value
from unnoise.codecs.sequence import SequenceCodec
from unnoise.codecs.tokens import TokensCodec

AnyCodec = Annotated[SequenceCodec | TokensCodec, Field(discriminator="kind")]

__all__ = ["HOLE", "AnyCodec", "Codec", "SequenceCodec", "TokensCodec", "Value"]
