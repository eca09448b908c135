"""A mutation scan as a picture: a column for each position, and a row for each new symbol."""

import io
from collections.abc import Sequence

import numpy as np

from unnoise.mutations import Reference

PANEL_POSITIONS = 100
MOST_PANELS = 42
CELL_INCHES = 0.125


def heat_map(reference: Reference, symbols: str, changes: Sequence[dict[int, str]], deltas: Sequence[float]) -> bytes:
    """A cell is its single mutant's delta or, if it has none, the mean of the multiple mutants that include it."""
    from matplotlib import colormaps  # slow to import
    from matplotlib.figure import Figure

    symbols = "".join(dict.fromkeys([*symbols, *(symbol for each in changes for symbol in each.values())]))
    totals, counts = np.zeros((2, 2, len(symbols), len(reference.sequence)))
    for each, delta in zip(changes, deltas, strict=True):
        for index, symbol in each.items():
            cell = int(len(each) > 1), symbols.index(symbol), index
            totals[cell], counts[cell] = totals[cell] + delta, counts[cell] + 1
    with np.errstate(invalid="ignore"):
        single, multiple = totals / counts
    cells = np.where(counts[0] > 0, single, multiple)
    scanned = np.flatnonzero(counts.any((0, 1))) if counts.any() else np.arange(len(reference.sequence))
    first, stop = scanned[0], scanned[-1] + 1
    across = max(PANEL_POSITIONS, -(-(stop - first) // MOST_PANELS))
    across = -(-(stop - first) // -(-(stop - first) // across))  # panels of even length
    starts = range(first, stop, across)
    reach = float(np.quantile(np.abs(known), 0.98)) if len(known := cells[np.isfinite(cells)]) else 0

    size = CELL_INCHES * max(across, 20) + 1.6, (CELL_INCHES * len(symbols) + 0.55) * len(starts) + 0.3
    figure = Figure(figsize=size, layout="constrained")
    colours = colormaps["RdBu_r"].with_extremes(bad="0.85")
    for start, axes in zip(starts, figure.subplots(len(starts), squeeze=False)[:, 0], strict=True):
        shown = range(start, min(start + across, stop))
        image = axes.imshow(cells[:, shown], cmap=colours, vmin=-(reach or 1), vmax=reach or 1, aspect="auto")
        own = [(at, symbols.find(reference.sequence[index])) for at, index in enumerate(shown)]
        axes.plot(*np.reshape([dot for dot in own if dot[1] >= 0], (-1, 2)).T, "k.", markersize=3)
        numbered = [index for index in shown if (index + reference.first) % (10 if across > 20 else 2) == 0] or [start]
        axes.set_xticks([index - start for index in numbered], [index + reference.first for index in numbered])
        axes.set_yticks(range(len(symbols)), symbols, parse_math=False)
        letters = axes.secondary_xaxis("top")
        letters.set_xticks(range(len(shown)), reference.sequence[start : shown.stop], parse_math=False)
        for each in (axes, letters):
            each.tick_params(labelsize=7, length=0, pad=2)
        axes.set_xlim(-0.5, across - 0.5)
    figure.colorbar(image, ax=figure.axes, aspect=40, pad=0.01, label="delta in nats: red is less likely")
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    return buffer.getvalue()
