"""Images, and rows of tokens."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unnoise.codecs import ImageCodec, TokensCodec
from unnoise.codecs.pixels import Pixels
from unnoise.errors import DataError, InvalidRequest
from unnoise.model.training.kinds.encoded import Encoded, Sources
from unnoise.model.training.kinds.sequences import LONGEST
from unnoise.model.training.split import Split
from unnoise.readers.arrays import check_token_rows, read_array
from unnoise.readers.images import CHUNK, brightnesses, check_size, image_files, stack_images
from unnoise.schemas.training import TrainOptions

MOST_TOKEN_SYMBOLS = 2**18
FEW_LEVELS = 32
"""An array whose values all lie below this holds levels, not nearly black pictures."""
FOLDER_LABELS = "folder"


def encode_tokens(sources: Sources, options: TrainOptions) -> Encoded:
    arrays, highest = {name: _array(name, source) for name, source in sources.items()}, 1
    for name, array in arrays.items():
        place = _place(name, sources[name])
        check_token_rows(place, array)
        if array.shape[1] != arrays["data"].shape[1] or array.shape[1] > LONGEST:
            raise DataError(f"{place}: its rows have {array.shape[1]:,} tokens; all need one length, up to {LONGEST:,}")
        low, high, most = int(array.min()), int(array.max()), options.levels or MOST_TOKEN_SYMBOLS
        if low < 0 or high >= most:
            row = (array.argmin() if low < 0 else array.argmax()) // array.shape[1]
            raise DataError(f"{place}, row {row}: has {low if low < 0 else high}; tokens run from 0 to {most - 1}")
        highest = max(highest, high)
    codec = TokensCodec(symbols=options.levels or highest + 1, length=arrays["data"].shape[1])
    splits = {name: Split.of_rows(array) for name, array in arrays.items()}
    return Encoded(codec, splits, f"{codec.length} long, over {codec.symbols:,} symbols", [])


def encode_images(sources: Sources, options: TrainOptions) -> Encoded:
    if (options.levels or 0) > 256:
        raise InvalidRequest.at("/levels", "an image has at most 256")
    notes, levels, stacks, tags = list[str](), options.levels, dict[str, Pixels](), None
    for name, source in sources.items():
        if isinstance(source, Path) and source.is_dir():
            files = image_files(source)
            stacks[name] = stack_images(files, list(map(str, files)), notes)
            if name == "data" and isinstance(options.labels, str | Path) and str(options.labels) == FOLDER_LABELS:
                tags = [file.parent.name for file in files]
        elif isinstance(source, list) and (isinstance(source[0], str) or hasattr(source[0], "getpixel")):
            stacks[name] = stack_images(source, [f"{name}[{index}]" for index in range(len(source))], notes)
        else:
            array = _array(name, source)
            if not levels and array.size and array.dtype.kind in "iuf" and 0 < (top := array.max()) < FEW_LEVELS:
                levels = int(top) + 1 if array.dtype.kind != "f" or top > 1 else None
            stacks[name] = brightnesses(_place(name, source), array, levels, notes)

    height, width, channels = stacks["data"].shape[1:]
    for name, stack in stacks.items():
        if stack.shape[1:3] != (height, width) or stack.shape[3] > channels:
            found, wanted = (" x ".join(map(str, each.shape[1:])) for each in (stack, stacks["data"]))
            raise DataError(f"{_place(name, sources[name])}: its images are {found}, but the training ones {wanted}")
    try:
        check_size(height, width)
    except InvalidRequest as error:
        raise DataError(f"{_place('data', sources['data'])}: each image {error.detail}") from None
    codec = ImageCodec(height=height, width=width, channels=channels, levels=levels or _levels_used(stacks["data"]))
    splits = {name: Split.of_rows(_quantised(stack, codec)) for name, stack in stacks.items()}
    summary = f"{width} x {height}, {'grey' if channels == 1 else 'colour'}, at {codec.levels} levels"
    return Encoded(codec, splits, summary, notes, tags)


def _array(name: str, source: Any) -> NDArray[Any]:
    try:
        return read_array(source) if isinstance(source, Path) else np.asarray(source)
    except DataError:
        raise
    except ValueError:
        raise DataError(f"{name}: its items differ in size; all need the same") from None


def _place(name: str, source: Any) -> str:
    return str(source) if isinstance(source, Path) else name


def _chunks(stack: Pixels) -> list[slice]:
    step = max(1, CHUNK // stack[0].size)
    return [slice(start, start + step) for start in range(0, len(stack), step)]


def _levels_used(stack: Pixels) -> int:
    """The fewest evenly spaced levels that hold every brightness in the images."""
    used = np.flatnonzero(sum(np.bincount(stack[chunk].ravel(), minlength=256) for chunk in _chunks(stack)))
    return next(
        (top + 1 for top in range(1, FEW_LEVELS) if np.isin(used, (np.arange(top + 1) * (255 / top)).round()).all()),
        256,
    )


def _quantised(stack: Pixels, codec: ImageCodec) -> Pixels:
    if codec.levels == 256 and stack.shape[3] == codec.channels:
        return stack
    levels = np.empty((*stack.shape[:3], codec.channels), np.uint8)
    for chunk in _chunks(stack):
        levels[chunk] = codec.level_of[stack[chunk]]
    return levels
