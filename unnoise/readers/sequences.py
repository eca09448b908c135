"""Files of one item a line, and FASTA."""

from dataclasses import dataclass, field
from pathlib import Path

from unnoise.errors import DataError, InvalidRequest
from unnoise.files import read_text

FASTA_SUFFIXES = {".fasta", ".fa", ".faa", ".fna", ".fas"}


@dataclass
class Sequences:
    path: Path
    values: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """Where each value begins, counted from 1."""
    ids: list[str] | None = None
    """The headers, if the file is FASTA."""
    notes: list[str] = field(default_factory=list)

    def place(self, index: int) -> str:
        return f"{self.path}, line {self.lines[index]}"

    def faults(self, error: InvalidRequest) -> dict[int, str]:
        """What a refused request, whose inputs were these values, says of each bad one."""
        named = ((pointer.removeprefix("/inputs/"), detail) for pointer, detail in error.errors)
        return {int(index): detail for index, detail in named if index.isdecimal()}

    def locate(self, error: InvalidRequest, advice: str = "") -> InvalidRequest:
        """That refusal, with the first bad input named by its line."""
        if not (faults := self.faults(error)):
            return error
        more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
        return DataError(f"{self.place(min(faults))}: {faults[min(faults)]}{more}{advice}")


def read_sequences(path: Path) -> Sequences:
    """FASTA if the name says so or the first line begins with `>`. Empty lines and surrounding spaces do not count."""
    lines = _numbered_lines(path)
    named_fasta = FASTA_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes)
    if named_fasta or lines[0][1].startswith(">"):
        return _fasta(path, lines)
    return Sequences(path, [text for _, text in lines], [number for number, _ in lines])


def read_lines(path: Path) -> list[str]:
    return [text for _, text in _numbered_lines(path)]


def _numbered_lines(path: Path) -> list[tuple[int, str]]:
    lines = [(number, text) for number, line in enumerate(read_text(path).split("\n"), 1) if (text := line.strip())]
    if not lines:
        raise DataError(f"{path}: the file is empty")
    return lines


def _fasta(path: Path, lines: list[tuple[int, str]]) -> Sequences:
    ids: list[str] = []
    records: list[list[str]] = []
    found = Sequences(path, ids=ids)
    for number, text in lines:
        if text.startswith(">"):
            ids.append(text[1:].strip())
            records.append([])
            found.lines.append(number)
        elif text.startswith((";", "#")):
            continue
        elif not records:
            raise DataError(f"{path}, line {number}: FASTA must begin with a header, a line that starts with '>'")
        else:
            records[-1] += text.split()
    if not records:
        raise DataError(f"{path}: has no FASTA record")
    values = ["".join(parts) for parts in records]
    if "" in values:
        raise DataError(f"{found.place(values.index(''))}: this record has no sequence")
    found.values = [value.upper() for value in values]
    if changed := sum(before != after for before, after in zip(values, found.values, strict=True)):
        found.notes.append(f"{path}: read lower case as upper case in {changed} of {len(values)} records")
    return found
