"""Pictures as arrays of bytes, [height, width, channels], and as PNG data URLs."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from unnoise.errors import InvalidRequest, quote

Pixels = NDArray[np.uint8]
URL_PREFIX = "data:image/png;base64,"


@contextmanager
def opened(source: str | Path) -> Iterator[Image.Image]:
    """A file or a PNG data URL, with only its header read, so that its size can be checked first."""
    if isinstance(source, str) and not source.startswith(URL_PREFIX):
        raise InvalidRequest(f"must be a PNG data URL, which begins {URL_PREFIX!r}, not {quote(source)}")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            if isinstance(source, Path):
                image = Image.open(source, formats=["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"])
            else:
                image = Image.open(io.BytesIO(base64.b64decode(source[len(URL_PREFIX) :])), formats=["PNG"])
        with image:
            yield image
    except InvalidRequest:
        raise
    except Image.DecompressionBombError:
        raise InvalidRequest("has far too many pixels") from None
    except (OSError, ValueError, SyntaxError):
        raise InvalidRequest("is not a whole image: it is damaged, cut short, or of another format") from None


def rgba(image: Image.Image) -> Pixels:
    """Upright, and at 8 bits, whatever the file's mode."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits at 255
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    return np.asarray(image.convert("RGBA"))


def is_grey(pixels: Pixels) -> bool:
    return bool((pixels[..., :3] == pixels[..., :1]).all())


def picture(pixels: Pixels) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def png(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def data_url(pixels: Pixels) -> str:
    return URL_PREFIX + base64.b64encode(png(picture(pixels))).decode()
