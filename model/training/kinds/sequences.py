"""Strings that are each an item, and alignments of them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unnoise.codecs import SequenceCodec
from unnoise.errors import DataError, quote
from unnoise.files import format_of
from unnoise.model.run import Floats
from unnoise.model.training.kinds.encoded import Encoded, Sources
from unnoise.model.training.kinds.packer import Packer, symbols_summary
from unnoise.model.training.split import Split
from unnoise.readers.grids import TABLE_FORMATS
from unnoise.readers.inputs import one_column
from unnoise.readers.sequences import open_lines, read_fasta
from unnoise.readers.tables import read_table
from unnoise.schemas.training import TrainOptions

LONGEST = 4096
"""Attention's memory grows with the square of this."""
ALIGNMENT_IDENTITY = 0.8
MOST_COMPARED = 10_000
"""Near-duplicates are counted among this many sequences, so that the time grows only linearly."""


def encode_sequences(sources: Sources, options: TrainOptions) -> Encoded:
    notes, packer, lengths, aligned = list[str](), Packer(), {}, False
    for name, source in sources.items():
        items, place, is_alignment = _items(name, source, options, notes)
        aligned |= is_alignment and name == "data"
        pieces = []
        while some := list(islice(items, 20_000)):
            for number, value in some:
                if not isinstance(value, str) or not value:
                    raise DataError(f"{place(number)}: {quote(value)} is not a string of one or more symbols")
                if len(value) > LONGEST:
                    raise DataError(f"{place(number)}: has {len(value):,} symbols; an item may have {LONGEST:,}")
            packer.add(name, "".join(value for _, value in some))
            pieces.append(np.array([len(value) for _, value in some], np.uint16))
        lengths[name] = np.concatenate(pieces)
    alphabet, flats = packer.finish()
    splits = {name: Split.of_lengths(flats[name], lengths[name]) for name in sources}
    codec = SequenceCodec(alphabet=alphabet, length=max(int(each.max()) for each in lengths.values()))

    if identity := (ALIGNMENT_IDENTITY * aligned if options.identity is None else options.identity):
        if lengths["data"].min() < lengths["data"].max():
            raise DataError("--identity compares sequences position by position, so it needs an alignment")
        weight = _rarity(flats["data"].reshape(len(lengths["data"]), -1), identity)
        splits["data"] = replace(splits["data"], weight=weight)
        notes.append(
            f"sequences over {identity:.0%} identical share their weight, which leaves {weight.sum():,.0f} of "
            f"{len(weight):,}; --identity 0 turns this off"
        )
    shape = f"aligned in {codec.length} columns" if aligned else f"up to {codec.length} long"
    return Encoded(codec, splits, f"{shape}, over {symbols_summary(alphabet)}", notes, aligned=aligned)


def _items(
    name: str, source: Any, options: TrainOptions, notes: list[str]
) -> tuple[Iterator[tuple[int, Any]], Callable[[int], str], bool]:
    """Numbered values, the place that a number stands for, and whether they are an alignment."""
    if not isinstance(source, Path):
        return enumerate(source), f"{name}[{{}}]".format, False
    if format_of(source) in TABLE_FORMATS or options.column:
        inputs = one_column(read_table(source, options.header), options.column)
        notes += inputs.notes
        return enumerate(value.strip() for value in inputs.values), inputs.place, False
    lines, is_fasta = open_lines(source)
    if not is_fasta:
        return lines, lambda line: f"{source}, line {line}", False
    fasta = read_fasta(source, lines)
    notes += fasta.notes
    return zip(fasta.lines, fasta.values, strict=True), lambda line: f"{source}, line {line}", fasta.aligned


def _rarity(rows: NDArray[Any], identity: float) -> Floats:
    """1 over the number of rows that agree with each in at least that share of positions (Morcos et al. 2011)."""
    compared = np.linspace(0, len(rows) - 1, min(len(rows), MOST_COMPARED)).astype(int)
    others, near = np.ascontiguousarray(rows[compared].T), []
    for start in range(0, len(rows), 32):
        agree = np.zeros((len(some := rows[start : start + 32]), len(compared)), np.uint16)
        for own, theirs in zip(some.T, others, strict=True):
            agree += own[:, None] == theirs
        near.append((agree >= identity * rows.shape[1]).sum(1))
    besides_itself = np.concatenate(near) - np.isin(np.arange(len(rows)), compared)
    return 1 / (1 + besides_itself * len(rows) / len(compared))
