"""From a user's files or values to tokens: a function for each kind of model, listed in `ENCODERS`."""

from collections.abc import Callable

from unnoise.model.training.kinds.arrays import encode_images, encode_tokens
from unnoise.model.training.kinds.encoded import Encoded, Sources
from unnoise.model.training.kinds.sequences import encode_sequences
from unnoise.model.training.kinds.tables import encode_tables
from unnoise.model.training.kinds.text import encode_text
from unnoise.schemas.training import Kind, TrainOptions

ENCODERS: dict[Kind, Callable[[Sources, TrainOptions], Encoded]] = {
    "sequence": encode_sequences,
    "text": encode_text,
    "table": encode_tables,
    "image": encode_images,
    "tokens": encode_tokens,
}

__all__ = ["ENCODERS", "Encoded", "Sources"]
