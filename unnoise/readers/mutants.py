"""The files of a mutation scan: one reference, and a list of mutants."""

import os
import re
from pathlib import Path

from unnoise.errors import DataError
from unnoise.files import format_of
from unnoise.mutations import UNCHANGED, Reference, looks_like_mutation
from unnoise.readers.grids import TABLE_FORMATS, read_grid
from unnoise.readers.inputs import Inputs, one_column
from unnoise.readers.sequences import FASTA_FORMATS, open_lines, read_fasta
from unnoise.readers.tables import Table, read_table

MUTANT_COLUMNS = ("mutant", "mutants", "mutation", "mutations", "variant")


def read_reference(text: str, first: int | None, notes: list[str]) -> Reference:
    """A sequence as it is typed, or a file's first. It is numbered as a header like `BLAT/24-286` says, or from 1."""
    path = Path(text)
    if not os.path.isfile(text) and format_of(path) not in (*FASTA_FORMATS, ".txt"):  # noqa: PTH113 (any text)
        return Reference(text, 1 if first is None else first)
    lines, is_fasta = open_lines(path)
    if not is_fasta:
        return Reference("".join(line for _, line in lines), 1 if first is None else first)
    fasta = read_fasta(path, lines)
    if len(fasta.values) > 1:
        notes.append(f"{path}: took the first of its {len(fasta.values):,} records for the reference")
    sequence = fasta.values[0].removesuffix("*")
    if first is None and (span := re.search(r"/([0-9]{1,9})-([0-9]{1,9})(\s|$)", fasta.ids[0])):
        first = int(span[1])
        if int(span[2]) - first + 1 != len(sequence):
            raise DataError(
                f"{path}: its header says {span[1]}-{span[2]}, but the sequence has {len(sequence)} symbols; "
                "give --first-position"
            )
    return Reference(sequence, 1 if first is None else first)


def read_mutants(path: Path, column: str | None, header: bool | None) -> Inputs:
    """A table with a column of them, or one a line."""
    if format_of(path) not in TABLE_FORMATS and column is None:
        numbers, lines = zip(*open_lines(path)[0], strict=True)
        if all(map(_is_mutant, lines[0].split())):
            return one_column(Table(str(path), ["mutant"], [[line] for line in lines], numbers, "line"), None)
    if header is None:
        # A list may have no header, and its first mutant must not be lost as one.
        first = read_grid(path).rows[:1] or [[""]]
        header = column is not None or not looks_like_mutation(first[0][0].strip())
    table = read_table(path, header)
    if column is None:
        named = [name for name in MUTANT_COLUMNS if table.find(name) is not None]
        alike = [
            name for at, name in enumerate(table.names) if 2 * sum(map(_is_mutant, table.column(at))) > len(table.rows)
        ]
        column = named[0] if named else alike[0] if len(alike) == 1 else None
    return one_column(table, column)


def _is_mutant(cell: str) -> bool:
    return looks_like_mutation(cell) or cell.casefold() in UNCHANGED
