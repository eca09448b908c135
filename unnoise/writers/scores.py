"""Scores beside what the input file said of each input."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from unnoise.readers.inputs import Inputs
from unnoise.schemas.results import Score
from unnoise.writers.delimited import delimited, separator_for

SCORE_FORMATS = (".csv", ".tsv", ".txt", ".json")


def score_rows(inputs: Inputs, scores: Sequence[Score], skipped: dict[int, str]) -> Iterator[list[str]]:
    """A header, and a row for every input, skipped ones included, so that rows line up with the file."""
    added = list(_cells(scores[0]))
    if not skipped and not any(score.warnings for score in scores):
        added.remove("warnings")
    yield [*inputs.names, *(_unused(name, inputs.names) for name in added)]
    remaining = iter(scores)
    for index, own in enumerate(inputs.rows):
        cells = {"warnings": f"skipped: {skipped[index]}"} if index in skipped else _cells(next(remaining))
        yield [*own, *(cells.get(name, "") for name in added)]


def oddest_rows(inputs: Inputs, scores: dict[int, Score], count: int) -> Iterator[list[str]]:
    """Those of the inputs that cost most for each token, from the oddest, each after its place in the file."""
    oddest = heapq.nlargest(count, scores, key=lambda index: scores[index].bits_per_token)
    names = [_unused("place", inputs.names), *inputs.names]
    rows = [[inputs.place(at), *inputs.rows[at]] for at in oddest]
    return score_rows(replace(inputs, names=names, rows=rows), [scores[at] for at in oddest], {})


def score_table(rows: Iterable[list[str]], path: Path | None) -> str:
    return delimited(rows, separator_for(path, "\t"))


def _cells(score: Score) -> dict[str, str]:
    return {name: _text(cell) for name, cell in score._row().items()}


def _text(cell: float | list[float] | str | None) -> str:
    if isinstance(cell, list):
        return " ".join(map(_text, cell))
    return f"{cell:.4f}" if isinstance(cell, float) else cell or ""


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"unnoise_{name}", taken) if name in map(str.casefold, taken) else name
