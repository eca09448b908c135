"""Frames on stderr: one after another, or on a terminal each in place of the last."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from unnoise import terminal
from unnoise.codecs import Codec, ImageCodec
from unnoise.schemas.results import Frame
from unnoise.writers import pictures, samples

FRAME_SECONDS = 0.05
"""The least that a frame is shown for. A short chain would otherwise be over before it was seen."""


@contextmanager
def showing(codec: Codec, in_place: bool) -> Iterator[Callable[[Frame], None]]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda frame: terminal.note(
            f"t={frame.t:<5} {'  '.join(samples.one_line(s.value) for s in frame.samples)}"
        )
    elif not in_place:
        yield lambda frame: console.print(_drawn(frame, codec, console.width))
    else:
        with Live(console=console, auto_refresh=False, transient=True) as live:
            shown_at = 0.0

            def show(frame: Frame) -> None:
                nonlocal shown_at
                time.sleep(max(0, shown_at + FRAME_SECONDS - time.monotonic()))
                live.update(_drawn(_fitted(frame, codec, console), codec, console.width), refresh=True)
                shown_at = time.monotonic()

            yield show


def _fitted(frame: Frame, codec: Codec, console: Console) -> Frame:
    """With just the images that the terminal shows whole."""
    if not isinstance(codec, ImageCodec):
        return frame
    count = pictures.blocks_that_fit(codec, console.width, console.height - 1)
    return frame.model_copy(update={"samples": frame.samples[:count]})


def _drawn(frame: Frame, codec: Codec, columns: int) -> Text:
    if isinstance(codec, ImageCodec):
        body = Text.from_ansi(pictures.block_picture([each.tokens for each in frame.samples], codec, columns))
    else:
        lines = [samples.one_line(each.value) for each in frame.samples]
        body = Text(("\n\n" if max(map(len, lines)) > columns else "\n").join(lines))
        body.highlight_regex("_+", "dim")
    return Text.assemble((f"t={frame.t}\n", "dim"), body)
