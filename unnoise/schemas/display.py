"""Results as a notebook shows them."""

from collections.abc import Iterable, Sequence
from html import escape

from unnoise.codecs.pixels import URL_PREFIX

MOST_ROWS = 50


def html_table(rows: Sequence[dict[str, object]], count: int, notes: Iterable[str]) -> str:
    """Of the first `rows` of `count`."""
    names = list(rows[0]) if rows else []
    lines = ["".join(f"<th>{escape(name)}</th>" for name in ["", *names])]
    lines += [
        f"<th>{at}</th>" + "".join(f"<td>{_cell(row[name])}</td>" for name in names) for at, row in enumerate(rows)
    ]
    more = [f"and {count - len(rows):,} more"] * (count > len(rows))
    return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table><small>{escape('; '.join([*more, *notes]))}</small>"


def _cell(value: object) -> str:
    if isinstance(value, str) and value.startswith(URL_PREFIX):
        return f'<img src="{escape(value)}" alt="a sample" style="width: 84px; image-rendering: pixelated">'
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return f'<div style="white-space: pre-wrap; text-align: left">{escape(text)}</div>'
