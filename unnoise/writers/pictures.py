"""Images side by side, and a chain as an animation."""

import io
import math
import textwrap
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unnoise.codecs import Codec, ImageCodec
from unnoise.schemas.results import Frame

MASK_COLOUR = (70, 110, 170)
PAPER, INK = (255, 255, 255), (30, 30, 30)
GAP = 2
SMALLEST_SIDE = 56
"""Each image is enlarged by a whole factor until it is this large."""
FONT_SIZE, LINE_HEIGHT, LINE_LENGTH = 16, 22, 72
FRAME_MILLISECONDS, LAST_MILLISECONDS = 110, 2000


def image_grid(rows: Sequence[list[int]], codec: ImageCodec) -> Image.Image:
    across = math.ceil(math.sqrt(len(rows)))
    zoom = math.ceil(SMALLEST_SIDE / max(codec.height, codec.width)) if len(rows) <= 1024 else 1
    width, height = codec.width * zoom + GAP, codec.height * zoom + GAP
    grid = Image.new("RGB", (across * width + GAP, math.ceil(len(rows) / across) * height + GAP), (128,) * 3)
    for index, tokens in enumerate(rows):
        tile = Image.fromarray(_colours(tokens, codec).repeat(zoom, 0).repeat(zoom, 1))
        grid.paste(tile, (index % across * width + GAP, index // across * height + GAP))
    return grid


def blocks_that_fit(codec: ImageCodec, columns: int, lines: int = 0) -> int:
    """At least one row of at least one."""
    return max(1, columns // (codec.width + 1)) * max(1, lines // ((codec.height + 1) // 2 + 1))


def block_picture(rows: Sequence[list[int]], codec: ImageCodec, columns: int) -> str:
    """For a terminal so many characters wide. A character shows two pixels, one above the other."""
    across, lines = blocks_that_fit(codec, columns), []
    for start in range(0, len(rows), across):
        tiles = [
            np.pad(_colours(tokens, codec), ((0, codec.height % 2), (0, 0), (0, 0)))
            for tokens in rows[start : start + across]
        ]
        for y in range(0, codec.height, 2):
            pairs = (np.concatenate([tile[y], tile[y + 1]], 1).tolist() for tile in tiles)
            cell = "\x1b[38;2;{};{};{};48;2;{};{};{}m\N{UPPER HALF BLOCK}".format
            lines.append(" ".join("".join(cell(*pair) for pair in tile) + "\x1b[0m" for tile in pairs))
        lines.append("")
    return "\n".join(lines)


def animation(frames: Sequence[Frame], codec: Codec, lines: Sequence[Sequence[str]]) -> bytes:
    """A GIF. Samples that are not images are shown by their `lines` in each frame."""
    if isinstance(codec, ImageCodec):
        pictures = [image_grid([sample.tokens for sample in frame.samples], codec) for frame in frames]
    else:
        wrap = textwrap.TextWrapper(LINE_LENGTH, drop_whitespace=False, break_on_hyphens=False).wrap
        pages = [
            [f"t = {frame.t}", *(part for line in some for part in wrap(line))]
            for frame, some in zip(frames, lines, strict=True)
        ]
        pictures = _written(pages)
    durations = [FRAME_MILLISECONDS] * (len(pictures) - 1) + [LAST_MILLISECONDS]
    pictures[0].save(
        buffer := io.BytesIO(), "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0
    )
    return buffer.getvalue()


def _colours(tokens: list[int], codec: ImageCodec) -> np.ndarray:
    hidden = (np.reshape(tokens, (codec.height, codec.width, -1)) >= codec.levels).any(-1, keepdims=True)
    return np.where(hidden, np.array(MASK_COLOUR, np.uint8), codec.pixels(np.array(tokens)))


def _written(pages: list[list[str]]) -> list[Image.Image]:
    from matplotlib import get_data_path  # slow to import, and needed only for its font

    font = ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSansMono.ttf", FONT_SIZE)
    widest = max(len(line) for page in pages for line in page)
    size = math.ceil(font.getlength("m") * widest) + LINE_HEIGHT, LINE_HEIGHT * (max(map(len, pages)) + 1)
    pictures = [Image.new("RGB", size, PAPER) for _ in pages]
    for picture, page in zip(pictures, pages, strict=True):
        for number, line in enumerate(page):
            place = LINE_HEIGHT // 2, LINE_HEIGHT * number + LINE_HEIGHT // 2
            ImageDraw.Draw(picture).text(place, line, INK if number else MASK_COLOUR, font)
    return pictures
