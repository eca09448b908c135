"""Running text, in windows."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unnoise.codecs import TextCodec
from unnoise.errors import DataError
from unnoise.files import text_pieces
from unnoise.model.training.kinds.encoded import Encoded, Sources
from unnoise.model.training.kinds.packer import Packer, symbols_summary
from unnoise.model.training.split import Split
from unnoise.schemas.training import TrainOptions

TEXT_LENGTH = 256
TEXT_VALIDATION_WINDOWS = 100
TEXT_VALIDATION_PASSAGES = 25


def encode_text(sources: Sources, options: TrainOptions) -> Encoded:
    packer = Packer()
    for name, source in sources.items():
        if not (isinstance(source, Path) or all(isinstance(piece, str) for piece in source)):
            raise DataError(f"{name} must be a file or a list of strings")
        for piece in text_pieces(source, 2**20) if isinstance(source, Path) else ["\n".join(source)]:
            packer.add(name, piece)
        if not packer.size(name):
            raise DataError(f"{source}: the file is empty" if isinstance(source, Path) else f"{name} is empty")
    alphabet, flats = packer.finish()
    size = len(flats["data"])
    length = options.length or min(TEXT_LENGTH, max(8, size // 40))
    if size < 2 * length:
        raise DataError(f"the text has {size} characters; windows of {length} need at least {2 * length}")
    if "valid" not in flats:
        flats["data"], flats["valid"] = _cut_out_passages(flats["data"], length)
    splits = {name: Split.of_text(flat, length) for name, flat in flats.items()}
    summary = f"windows of {length} on {size:,} characters, over {symbols_summary(alphabet)}"
    return Encoded(TextCodec(alphabet=alphabet, length=length), splits, summary, [])


def _cut_out_passages(text: NDArray[Any], length: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rest, and whole windows from evenly spaced places: one long cut would take a chapter's words with it."""
    windows = min(max(1, len(text) // 10 // length), TEXT_VALIDATION_WINDOWS)
    parts = np.array_split(text, min(windows, TEXT_VALIDATION_PASSAGES))
    held = length * (windows // len(parts))
    pairs = [(part, (len(part) - held) // 2) for part in parts]
    rest = [piece for part, start in pairs for piece in (part[:start], part[start + held :])]
    return np.concatenate(rest), np.concatenate([part[start : start + held] for part, start in pairs])
