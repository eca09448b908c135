"""Samples and scores as the text of a file."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unnoise.errors import DataError
from unnoise.files import check_writable
from unnoise.readers.sequences import FASTA_SUFFIXES, Sequences

if TYPE_CHECKING:
    from unnoise.schemas.results import Score

Cell = str | float | None


def check_output(out: Path | None, *inputs: Path | None) -> None:
    if out:
        check_writable(out, inputs)
        if out.suffix.lower() in (".gz", ".xlsx", ".parquet", ".png", ".gif", ".json"):
            raise DataError(f"{out}: cannot write {out.suffix} files; name a .csv, .tsv, .txt or .fasta file")


def format_samples(values: list[str], path: Path, ids: list[str] | None) -> str:
    """`ids` name the partial values that the samples complete, in order."""
    if path.suffix.lower() in FASTA_SUFFIXES:
        each = len(values) // len(ids or [""])
        names = (f"{name} sample_{index}".lstrip() for name in ids or [""] for index in range(each))
        return "".join(f">{name}\n{value}\n" for name, value in zip(names, values, strict=True))
    if path.suffix.lower() in (".csv", ".tsv"):
        return _delimited([["value"], *([value] for value in values)], path)
    return "".join(f"{value}\n" for value in values)


def format_scores(items: Sequences, scores: "list[Score]", skipped: dict[int, str], path: Path | None) -> str:
    """A row for every item, skipped ones included, so that rows line up with the input."""
    remaining, rows = iter(scores), []
    for index, value in enumerate(items.values):
        row: dict[str, Cell] = {"id": items.ids[index]} if items.ids else {}
        row["input"] = value
        rows.append(row | ({"warnings": f"skipped: {skipped[index]}"} if index in skipped else _cells(next(remaining))))
    columns = list(max(rows, key=lambda row: len(row)))
    if not any(row["warnings"] for row in rows):
        columns.remove("warnings")
    return _delimited([columns, *([row.get(column) for column in columns] for row in rows)], path)


def _cells(score: "Score") -> dict[str, Cell]:
    cells: dict[str, Cell] = {"nll": score.nll, "stderr": score.stderr, "bits_per_token": score.bits_per_token}
    if score.delta:
        cells |= {"delta": score.delta.nll, "delta_stderr": score.delta.stderr}
    if score.per_token:
        cells["per_token"] = " ".join(f"{share:.4f}" for share in score.per_token)
    return cells | {"warnings": "; ".join(score.warnings)}


def _delimited(rows: Iterable[Sequence[Cell]], path: Path | None) -> str:
    """Tab-separated on standard output or under a .tsv name, otherwise CSV."""
    text = io.StringIO()
    tabs = path is None or path.suffix.lower() == ".tsv"
    csv.writer(text, delimiter="\t" if tabs else ",", lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Cell) -> str:
    if not isinstance(value, str):
        return "" if value is None else f"{value:.4f}"
    # A spreadsheet would run this as a formula.
    return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
