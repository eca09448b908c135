"""Scores beside what the input file said of each input."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from unnoise.readers.inputs import Inputs
from unnoise.schemas.results import Score
from unnoise.writers.delimited import delimited, separator_for

SCORE_FORMATS = (".csv", ".tsv", ".txt", ".json")


def score_table(inputs: Inputs, scores: Sequence[Score], skipped: dict[int, str], path: Path | None) -> str:
    """A row for every input, skipped ones included, so that rows line up with the file."""
    added = list(_cells(scores[0]))
    if not skipped and not any(score.warnings for score in scores):
        added.remove("warnings")

    def rows() -> Iterator[list[str]]:
        yield [*inputs.names, *(_unused(name, inputs.names) for name in added)]
        remaining = iter(scores)
        for index, own in enumerate(inputs.rows):
            cells = {"warnings": f"skipped: {skipped[index]}"} if index in skipped else _cells(next(remaining))
            yield [*own, *(cells.get(name, "") for name in added)]

    return delimited(rows(), separator_for(path, "\t"))


def _cells(score: Score) -> dict[str, str]:
    return {name: _text(cell) for name, cell in score._row().items()}


def _text(cell: float | list[float] | str | None) -> str:
    if isinstance(cell, list):
        return " ".join(map(_text, cell))
    return f"{cell:.4f}" if isinstance(cell, float) else cell or ""


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"unnoise_{name}", taken) if name in map(str.casefold, taken) else name
