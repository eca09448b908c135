"""Images in a folder or an array, as one stack of brightnesses: [images, height, width, channels]."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unnoise.codecs.pixels import Pixels, is_grey, opened, rgba
from unnoise.errors import DataError, InvalidRequest

IMAGE_FORMATS = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm"}
MOST_PIXELS = 128 * 128
CHUNK = 2**22


def image_files(folder: Path) -> list[Path]:
    """In subfolders too, but not hidden ones; in the order of a file manager, with 2.png before 10.png."""

    def natural(path: Path) -> list[str]:
        return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), part) for part in path.parts]

    found = [path for path in folder.rglob("*") if path.suffix.lower() in IMAGE_FORMATS and path.is_file()]
    shown = [path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    if not shown:
        raise DataError(f"{folder}: has no image files ({', '.join(sorted(IMAGE_FORMATS))})")
    return sorted(shown, key=natural)


def read_image(source: Any, place: object) -> Pixels:
    """RGBA, from a file, a PNG data URL or a Pillow image."""
    try:
        if not isinstance(source, str | Path):
            return rgba(source)
        with opened(source) as image:
            check_size(image.height, image.width)
            return rgba(image)
    except InvalidRequest as error:
        raise DataError(f"{place}: {error.detail}") from None


def check_size(height: int, width: int) -> None:
    if height * width > MOST_PIXELS:
        raise InvalidRequest(f"is {width} x {height}, over the limit of {MOST_PIXELS:,} pixels; shrink it first")


def stack_images(sources: list[Any], places: list[str], notes: list[str]) -> Pixels:
    size = read_image(sources[0], places[0]).shape[:2]
    stack, see_through = np.empty((len(sources), *size, 1), np.uint8), 0
    for index, (source, place) in enumerate(zip(sources, places, strict=True)):
        pixels = read_image(source, place)
        if pixels.shape[:2] != size:
            raise DataError(
                f"{place}: is {pixels.shape[1]} x {pixels.shape[0]} pixels, but {places[0]} is {size[1]} x {size[0]}"
            )
        if (pixels[..., 3] < 255).any():
            see_through += 1
            pixels = (255 - (255 - pixels[..., :3]) * (pixels[..., 3:] / 255)).round().astype(np.uint8)
        if stack.shape[-1] == 1 and not is_grey(pixels):
            stack = stack.repeat(3, -1)
        stack[index] = pixels[..., : stack.shape[-1]]
    if see_through:
        notes.append(f"laid {see_through:,} images with transparent pixels on white")
    return stack


def brightnesses(source: object, array: NDArray[Any], levels: int | None, notes: list[str]) -> Pixels:
    """An array of images on the scale of 0 to 255. One that stays below `levels` holds levels already."""
    if array.ndim == 4 and array.shape[3] not in (1, 3) and array.shape[1] in (1, 3):
        array = array.transpose(0, 2, 3, 1)
    array = array[..., None] if array.ndim == 3 else array
    if array.ndim != 4 or array.shape[3] not in (1, 3) or not array.size or array.dtype.kind not in "iubf":
        raise DataError(
            f"{source}: images must be numbers, [images, height, width] or [images, height, width, 3], "
            f"not {array.dtype} {list(array.shape)}"
        )
    lowest, highest = float(array.min()), float(array.max())
    if not 0 <= lowest <= highest <= 255:
        raise DataError(f"{source}: pixels run from {lowest:g} to {highest:g}; scale them to 0..255 or 0..1")
    top = levels - 1 if levels and highest < levels else 255
    if array.dtype.kind in "fb" and highest <= 1:
        top = 1
    if top == 255 and array.dtype == np.uint8:
        return array
    if top not in (1, 255):
        notes.append(f"{source}: read its values as levels from 0 to {top}")
    scaled, step = np.empty(array.shape, np.uint8), max(1, CHUNK // array[0].size)
    for start in range(0, len(array), step):
        scaled[start : start + step] = (array[start : start + step] * np.float32(255 / top)).round()
    return scaled
