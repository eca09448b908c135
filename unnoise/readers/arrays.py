"""Arrays in `.npy` and IDX files. An unzipped one is mapped, not read."""

import math
import struct
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unnoise.errors import DataError
from unnoise.files import is_gzipped, reading

NPY_MAGIC, IDX_MAGIC = b"\x93NUMPY", b"\0\0\x08"


def is_array_file(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with reading(path) as file:
        return file.read(len(NPY_MAGIC)).startswith((NPY_MAGIC, IDX_MAGIC))


def read_array(path: Path) -> NDArray[Any]:
    with reading(path) as file:
        magic = file.read(len(NPY_MAGIC))
        if not magic.startswith((NPY_MAGIC, IDX_MAGIC)):
            raise DataError(f"{path}: {'not a .npy file, nor an IDX file of bytes' if magic else 'the file is empty'}")
        try:
            if magic == NPY_MAGIC:
                file.seek(0)
                return np.load(file) if is_gzipped(path) else np.load(path, mmap_mode="r")
            file.seek(4)
            shape = struct.unpack(f">{magic[3]}I", file.read(4 * magic[3]))
            if not is_gzipped(path):
                return np.memmap(path, np.uint8, "r", file.tell(), math.prod(shape)).reshape(shape)
            return np.frombuffer(file.read(), np.uint8, math.prod(shape)).reshape(shape)
        except (ValueError, IndexError, OverflowError, MemoryError, struct.error, SyntaxError, TokenError):
            raise DataError(f"{path}: not a whole array of numbers; it may be cut short, or hold objects") from None


def check_token_rows(source: object, array: NDArray[Any]) -> None:
    if array.ndim != 2 or not array.size or array.dtype.kind not in "iub":
        raise DataError(f"{source}: tokens must be a 2-D array of integers, not {array.dtype} {list(array.shape)}")
