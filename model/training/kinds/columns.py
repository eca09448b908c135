"""Choosing the symbols of a table's column from its cells."""

from collections import Counter

import numpy as np

from unnoise.codecs.columns import OTHER, Categorical, Numeric
from unnoise.model.run import Floats

FEW_VALUES = 32
"""A column with no more distinct values than this keeps them all, however rare."""
MOST_VALUES = 500
MOST_BINS = 32


def fit_categorical(name: str, counts: Counter[str]) -> Categorical:
    least = 1 if len(counts) <= FEW_VALUES else 2
    common = sorted(counts, key=lambda value: (-counts[value], value))[:MOST_VALUES]
    return Categorical(name=name, values=sorted(value for value in common if counts[value] >= least and value != OTHER))


def fit_numeric(name: str, numbers: Floats, has_missing: bool, bins: int | None) -> Numeric:
    """Bins of about equal counts. A value frequent enough to fill one has it to itself."""
    numbers = np.sort(numbers)
    values, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
    wanted = bins or min(MOST_BINS, max(4, round(len(numbers) ** 0.5 / 2)))
    begins = np.ones(len(values), bool)
    if len(values) > (bins or max(wanted, 16)):
        frequent = counts >= len(numbers) / wanted
        rest = counts * ~frequent
        # A bin of the rest needs enough rows to learn from.
        shares = max(1, min(wanted - int(frequent.sum()), int(rest.sum()) // 5))
        group = (rest.cumsum() - rest / 2) * shares // max(rest.sum(), 1)
        begins[1:] = frequent[1:] | frequent[:-1] | (group[1:] != group[:-1])
    pieces = np.split(numbers, firsts[begins][1:])
    decimals = next((places for places in range(13) if (values.round(places) == values).all()), None)
    return Numeric(
        name=name,
        bins=[(piece[0], piece[len(piece) // 2], piece[-1]) for piece in pieces],
        decimals=decimals,
        has_missing=has_missing,
    )


def describe_column(column: Categorical | Numeric, counts: Counter[str]) -> str:
    missing = f", {counts['']:,} missing" if counts[""] else ""
    if isinstance(column, Numeric):
        span = f"{column.bins[0][0]:.10g} to {column.bins[-1][2]:.10g}"
        unit = "values" if all(low == high for low, _, high in column.bins) else "bins"
        return f"numeric, {len(column.bins)} {unit} from {span}{missing}"
    rare = len(counts) - len(column.values)
    pooled = f"; warning: {rare:,} rare values share {OTHER}" if rare else ""
    advice = ", as ids would; --drop leaves the column out" if rare > counts.total() / 2 else ""
    return f"categorical, {len(column.values)} values{missing}{pooled}{advice}"
