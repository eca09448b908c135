"""Small pictures. Tokens run row by row, and within a colour pixel red, green, blue."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from unnoise.codecs.base import HOLE, Codec, warn_once
from unnoise.codecs.pixels import Pixels, data_url, is_grey, opened, picture, rgba
from unnoise.errors import InvalidRequest


class ImageCodec(Codec):
    kind: Literal["image"] = "image"
    accepts: ClassVar[str] = "a PNG data URL or a list of integers"

    height: int = Field(ge=1)
    width: int = Field(ge=1)
    channels: Literal[1, 3]
    levels: int = Field(ge=2, le=256, description="Evenly spaced from black to white.")

    @property
    def symbols(self) -> int:
        return self.levels

    @property
    def length(self) -> int:
        return self.height * self.width * self.channels

    @property
    def level_of(self) -> Pixels:
        """The nearest level to each brightness from 0 to 255."""
        return (np.arange(256) * (self.levels - 1) / 255).round().astype(np.uint8)

    def decode(self, tokens: list[int], hole: str = "_", within: Sequence[float] | None = None) -> str:
        pixels = self.pixels(states := np.array(tokens, np.int16))
        shown = (states.reshape(pixels.shape) < self.levels).all(-1, keepdims=True)
        return data_url(pixels if shown.all() else np.concatenate([pixels, shown * np.uint8(255)], -1))

    def pixels(self, tokens: NDArray[Any]) -> Pixels:
        """Brightnesses [..., height, width, channels] for tokens [..., length]."""
        return self._brightness(tokens % self.levels).reshape(*tokens.shape[:-1], self.height, self.width, -1)

    def _brightness(self, levels: NDArray[Any]) -> Pixels:
        return (levels * (255 / (self.levels - 1))).round().astype(np.uint8)

    def _tokens(self, value: Any, hole: str | None, warnings: list[str]) -> list[int]:
        if isinstance(value, str):
            with opened(value) as image:
                return self._of_image(image, hole, warnings)
        if isinstance(value, np.ndarray) and value.ndim > 1:
            if value.dtype != np.uint8 or value.shape[2:] not in ((), (1,), (3,), (4,)):
                raise InvalidRequest("an array of pixels must be uint8, [height, width] or [height, width, channels]")
            value = picture(np.atleast_3d(value))
        if isinstance(value, Image.Image):
            return self._of_image(value, hole, warnings)
        return super()._tokens(value, hole, warnings)

    def _of_image(self, image: Image.Image, hole: str | None, warnings: list[str]) -> list[int]:
        size = image.size
        if sorted(size) == sorted((self.width, self.height)):
            size = (pixels := rgba(image)).shape[1::-1]
        if size != (self.width, self.height):
            raise InvalidRequest(f"is {size[0]} x {size[1]} pixels; this model takes {self.width} x {self.height}")
        clear = pixels[..., 3] == 0
        if clear.any() and not hole:
            raise InvalidRequest("has transparent pixels, which are holes; a whole image has none")
        if (pixels[~clear][:, 3] < 255).any():
            warn_once(warnings, "partly transparent pixels were read as opaque")
        colours = pixels[..., :3]
        if self.channels == 1:
            if not is_grey(pixels[~clear]):
                warn_once(warnings, "colour was read as grey")
            colours = np.asarray(picture(colours).convert("L"))[..., None]
        levels = self.level_of[colours]
        if (self._brightness(levels) != colours)[~clear].any():
            warn_once(warnings, f"pixels were rounded to this model's {self.levels} levels")
        tokens: list[int] = np.where(clear[..., None], HOLE, levels.astype(int)).ravel().tolist()
        return tokens
