"""What a person at a terminal sees: notes and progress on stderr, and tables in columns."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

LOG_EVERY_SECONDS = 15
BAR_AFTER_SECONDS = 1
WIDEST_COLUMN = 40


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def columns(rows: Iterable[Sequence[str]]) -> str:
    """With control characters spelled out. A very long cell pushes only its own row along."""
    shown = [[cell if cell.isprintable() else repr(cell)[1:-1] for cell in row] for row in rows]
    widths = [min(max(map(cell_len, column)), WIDEST_COLUMN) for column in zip(*shown, strict=True)]
    padded = ((cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)) for row in shown)
    return "".join(f"{'  '.join(row).rstrip()}\n" for row in padded)


@contextmanager
def progress(title: str, quiet: bool = False) -> Iterator[Callable[[float, str], None]]:
    """Yields `show(share done, remark)`: a bar on a terminal, a line now and then in a log, nothing for quick work."""
    console, began = Console(stderr=True), time.monotonic()
    text = TextColumn("{task.description}", markup=False)
    bar = Progress(text, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), console=console, transient=True)
    task, logged = bar.add_task(title, total=1), began

    def show(share: float, remark: str) -> None:
        nonlocal logged
        now = time.monotonic()
        if quiet or now - began < BAR_AFTER_SECONDS:
            return
        if console.is_terminal:
            bar.update(task, completed=share, description=f"{title} {remark}")
            bar.start()
        elif now - logged >= LOG_EVERY_SECONDS:
            logged = now
            note(f"{title} {share:.0%} {remark}".rstrip())

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
