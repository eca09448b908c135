"""Codecs turn users' values into tokens and back. There is one for each kind of model."""

from typing import Annotated

from pydantic import Field

from unnoise.codecs.base import HOLE, Cell, Codec, Value
from unnoise.codecs.image import ImageCodec
from unnoise.codecs.strings import SequenceCodec, TextCodec
from unnoise.codecs.table import TableCodec
from unnoise.codecs.tokens import TokensCodec

AnyCodec = Annotated[SequenceCodec | TextCodec | TableCodec | ImageCodec | TokensCodec, Field(discriminator="kind")]

__all__ = [
    "HOLE",
    "AnyCodec",
    "Cell",
    "Codec",
    "ImageCodec",
    "SequenceCodec",
    "TableCodec",
    "TextCodec",
    "TokensCodec",
    "Value",
]
