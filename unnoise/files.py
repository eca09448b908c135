"""Reading and writing files, with failures as one-line errors."""

import gzip
import io
import os
import secrets
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from unnoise.errors import DataError


@contextmanager
def reading(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, unzipped if its name says so. `-` is standard input."""
    opener: Any = gzip.open if is_gzipped(path) else open
    try:
        with opener("/dev/stdin" if str(path) == "-" else path, "rb") as file:
            yield file
    except UnicodeDecodeError:
        raise DataError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def text_pieces(path: Path, size: int | None = None) -> Iterator[str]:
    """A UTF-8 file by the line, or in pieces of `size` characters, with any line ending as `\\n`."""
    with reading(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8-sig")
        for piece in iter(lambda: text.read(size), "") if size else text:
            if "\0" in piece:
                raise DataError(f"{path}: not UTF-8 text; save it as UTF-8")
            yield piece


def read_text(path: Path) -> str:
    return "".join(text_pieces(path, 2**20))


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_of(path: Path) -> str:
    """The suffix that says what a file holds: `.csv` for `DATA.CSV.gz`."""
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()


def check_writable(path: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse an output path now, not after the work is done."""
    if path.is_file() and any(isinstance(each, str | Path) and _is_same(each, path) for each in inputs):
        raise DataError(f"{path}: is also an input, which the output would replace")
    if path.is_dir():
        raise DataError(f"{path}: is a folder; name a file")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise DataError(f"{path}: cannot write in {folder}")


def _is_same(first: str | Path, second: Path) -> bool:
    return os.path.exists(first) and second.samefile(first)  # noqa: PTH110 (it is False for any text that is no path)


def write_output(path: Path, content: bytes) -> None:
    """Zipped if its name says so."""
    write_atomically(path, gzip.compress(content, mtime=0) if is_gzipped(path) else content)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` whole or not at all. The new file respects the umask."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            path.write_bytes(content)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None
