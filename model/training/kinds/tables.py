"""Tables: the type of each column, and rows as tokens."""

import re
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from unnoise.codecs import TableCodec
from unnoise.codecs.columns import NO_NUMBER, OTHER, Categorical, Numeric
from unnoise.errors import DataError, InvalidRequest, listing, quote
from unnoise.model.training.kinds.columns import FEW_VALUES, describe_column, fit_categorical, fit_numeric
from unnoise.model.training.kinds.encoded import Encoded, Sources
from unnoise.model.training.split import Split
from unnoise.readers.numbers import spell_numbers
from unnoise.readers.tables import Table, read_table, table_of
from unnoise.schemas.training import TrainOptions

MOST_COLUMNS = 4096


def encode_tables(sources: Sources, options: TrainOptions) -> Encoded:
    table = _read("data", sources["data"], options.header)
    dropped, numeric, categorical = (_named(table, options, flag) for flag in ("drop", "numeric", "categorical"))
    if both := numeric & categorical:
        raise InvalidRequest(f"column {quote(table.names[min(both)])} cannot be both numeric and categorical")
    label_at = table.find(str(options.labels)) if isinstance(options.labels, str | Path) else None
    if isinstance(options.labels, str | Path) and label_at is None and not Path(options.labels).exists():
        raise DataError(f"{options.labels}: neither a file of labels nor one of the columns, {listing(table.names)}")
    ignored = sorted(dropped | ({label_at} if label_at is not None else set()))
    kept = [at for at in range(len(table.names)) if at not in ignored]
    if not 0 < len(kept) <= MOST_COLUMNS:
        raise DataError(f"{table.source}: has {len(kept):,} columns to model; it needs 1 to {MOST_COLUMNS:,}")

    missing = [text.strip() for text in options.missing]
    columns, descriptions = [], []
    for at in kept:
        counts = Counter("" if cell in missing else cell for cell in table.column(at))
        binned = None if at in categorical else _as_numeric(table, at, counts, at in numeric, options)
        columns.append(column := binned or fit_categorical(table.names[at], counts))
        descriptions.append(describe_column(column, counts))
    codec = TableCodec(
        columns=columns, ignored=[table.names[at] for at in ignored], missing=missing, has_header=table.has_header
    )

    others = {name: _read(name, source, table.has_header) for name, source in sources.items() if name != "data"}
    notes = [note for each in (table, *others.values()) for note in each.notes]
    splits = {name: _encode(each, codec, options) for name, each in {"data": table, **others}.items()}
    tags = None if label_at is None else table.column(label_at)
    lines = _listed([column.name for column in columns], descriptions)
    summary = f"in {len(columns)} columns (--numeric, --categorical and --drop correct them):\n{lines}"
    return Encoded(codec, splits, summary, notes, tags)


def _read(name: str, source: Any, header: bool | None) -> Table:
    if isinstance(source, Path):
        return read_table(source, header)
    return table_of(name, source.tolist() if hasattr(source, "tolist") else source)


def _named(table: Table, options: TrainOptions, flag: str) -> set[int]:
    """The columns that a flag names, one at a time or with commas between."""
    found = set()
    for text in getattr(options, flag):
        for name in [text] if table.find(text) is not None else text.split(","):
            if (at := table.find(name)) is None:
                raise DataError(f"--{flag}: {table.source} has no column {quote(name)}, but {listing(table.names, 30)}")
            found.add(at)
    return found


def _as_numeric(table: Table, at: int, counts: Counter[str], asked: bool, options: TrainOptions) -> Numeric | None:
    cells = [cell for cell in counts if cell.casefold() not in NO_NUMBER and cell != OTHER]
    if not asked and any(re.match(r"0[0-9]", cell) for cell in cells):  # a code, such as 02134
        return None
    name, plain = table.names[at], spell_numbers(table, at, cells, options.decimal).plain
    if words := [cell for cell in cells if cell not in plain]:
        if not asked and (len(plain) <= FEW_VALUES or len(words) > len(plain) / 10):
            return None
        raise DataError(
            f"{table.place(table.column(at).index(words[0]))}: column {quote(name)} is numeric but for "
            f"{listing(words, 3)}; pass --missing for a mark of a missing cell, or --categorical for the column"
        )
    if not plain:
        return None
    numbers = np.repeat([float(plain[cell]) for cell in cells], [counts[cell] for cell in cells])
    return fit_numeric(name, numbers, any(cell.casefold() in NO_NUMBER for cell in counts), options.bins)


def _encode(table: Table, codec: TableCodec, options: TrainOptions) -> Split:
    rows = np.empty((len(table.rows), codec.length), np.uint16)
    for position, column in enumerate(codec.columns):
        if (at := table.find(column.name)) is None:
            raise DataError(f"{table.source}: has no column {quote(column.name)}")
        cells = table.column(at)
        tokens = dict.fromkeys(cells, 0)
        plain = {} if isinstance(column, Categorical) else spell_numbers(table, at, tokens, options.decimal).plain
        for cell in tokens:
            try:
                tokens[cell] = column.encode(codec.text_of(cell) and plain.get(cell, cell), [])
            except InvalidRequest as error:
                raise DataError(f"{table.place(cells.index(cell))}: {error.detail}") from None
        rows[:, position] = [tokens[cell] for cell in cells]
    return Split.of_rows(rows)


def _listed(names: list[str], descriptions: list[str]) -> str:
    """A line for each column, or for each long run of like ones."""
    lines = []
    for description, group in groupby(zip(names, descriptions, strict=True), key=lambda pair: pair[1]):
        run = [quote(name) for name, _ in group]
        lines += [(name, description) for name in ([f"{run[0]} to {run[-1]}"] if len(run) > 8 else run)]
    width = max(len(name) for name, _ in lines)
    return "\n".join(f"  {name:<{width}}  {description}" for name, description in lines)
