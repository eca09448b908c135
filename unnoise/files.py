"""Reading and writing files, with failures as one-line errors."""

import gzip
import os
import secrets
import zlib
from collections.abc import Iterable
from pathlib import Path

from unnoise.errors import DataError


def read_text(path: Path) -> str:
    """A UTF-8 file, gzipped if its name says so, with any line ending as `\\n`. `-` is standard input."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener("/dev/stdin" if str(path) == "-" else path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read()
    except UnicodeDecodeError:
        text = "\0"
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if "\0" in text:
        raise DataError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text


def check_writable(path: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse an output path now, not after the work is done."""
    if path.is_file() and path.resolve() in {Path(each).resolve() for each in inputs if isinstance(each, str | Path)}:
        raise DataError(f"{path}: is also an input, which the output would replace")
    if path.is_dir():
        raise DataError(f"{path}: is a folder; name a file")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise DataError(f"{path}: cannot write in {folder}")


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
