"""Characters as tokens. Files are encoded as they are read, so no large one is ever held as strings."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unnoise.errors import DataError, quote


class Packer:
    """Turns pieces of text into tokens, before the whole alphabet is known."""

    def __init__(self) -> None:
        self._pieces: dict[str, list[tuple[NDArray[Any], NDArray[Any]]]] = {}

    def add(self, name: str, text: str) -> None:
        points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        present = np.bincount(points) > 0
        own = (present.cumsum() - 1).astype(np.min_scalar_type(present.sum()))
        self._pieces.setdefault(name, []).append((np.flatnonzero(present), own[points]))

    def size(self, name: str) -> int:
        return sum(len(tokens) for _, tokens in self._pieces.get(name, ()))

    def finish(self) -> tuple[str, dict[str, NDArray[Any]]]:
        points = np.unique(np.concatenate([own for pieces in self._pieces.values() for own, _ in pieces]))
        alphabet, flats = "".join(map(chr, points)), {}
        if len(alphabet) < 2:
            raise DataError(f"the data has only one symbol, {alphabet!r}; a model needs two or more")
        for name, pieces in self._pieces.items():
            flat = flats[name] = np.empty(end := self.size(name), np.min_scalar_type(len(points) - 1))
            for own, tokens in _drained(pieces):
                flat[end - len(tokens) : end] = np.searchsorted(points, own)[tokens]
                end -= len(tokens)
        return alphabet, flats


def _drained(items: list[Any]) -> Iterable[Any]:
    """From the last, letting go of each."""
    while items:
        yield items.pop()


def symbols_summary(alphabet: str) -> str:
    return f"{len(alphabet)} symbols: {quote(alphabet, 100)}"
