"""Codecs turn users' values into tokens and back. There is one for each kind of model."""

from typing import Annotated, Any

from pydantic import Discriminator, Tag

from unnoise.codecs.base import HOLE, WHOLE, Cell, Codec, Value
from unnoise.codecs.image import ImageCodec
from unnoise.codecs.strings import SequenceCodec, TextCodec
from unnoise.codecs.subwords import SubwordCodec
from unnoise.codecs.table import TableCodec
from unnoise.codecs.tokens import TokensCodec


def _tag(codec: Any) -> Any:
    fields = codec if isinstance(codec, dict) else getattr(codec, "__dict__", {})
    return "subwords" if "tokenizer" in fields else fields.get("kind")


AnyCodec = Annotated[
    Annotated[SequenceCodec, Tag("sequence")]
    | Annotated[SubwordCodec, Tag("subwords")]
    | Annotated[TextCodec, Tag("text")]
    | Annotated[TableCodec, Tag("table")]
    | Annotated[ImageCodec, Tag("image")]
    | Annotated[TokensCodec, Tag("tokens")],
    Discriminator(_tag),
]

__all__ = [
    "HOLE",
    "WHOLE",
    "AnyCodec",
    "Cell",
    "Codec",
    "ImageCodec",
    "SequenceCodec",
    "SubwordCodec",
    "TableCodec",
    "TextCodec",
    "TokensCodec",
    "Value",
]
