"""Flags that several commands take, and running a spec under a progress bar."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from unnoise.errors import DataError
from unnoise.files import check_writable, format_of

if TYPE_CHECKING:
    from unnoise.model.loaded import Model
    from unnoise.schemas.results import Frame, LikelihoodResult, SampleResult
    from unnoise.specs import LikelihoodSpec, SampleSpec

ModelName = Annotated[str, Argument(metavar="MODEL", help="A checkpoint file, or a bundled model such as names.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.", envvar="UNNOISE_DEVICE")]
AllowDenoiser = Annotated[
    list[str] | None, Option(help="A package.module:factory that a checkpoint may import. Repeatable.")
]
FirstPosition = Annotated[
    int | None, Option(min=0, help="The number of the reference's first position. Default: from its header, or 1.")
]
Seed = Annotated[int | None, Option(help="Fixes the noise. Default: drawn, and shown on stderr.")]
Steps = Annotated[int | None, Option(help="Reverse steps, evenly skipping. Default: the model's T.")]
Label = Annotated[str | None, Option(help="The class, for a model trained with labels.")]
Revision = Annotated[str | None, Option(help="Refuse unless the model is at this revision.")]
AsJson = Annotated[bool, Option("--json", help="Print the whole result as JSON.")]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a table has a header. Default: told from the file.")
]
Column = Annotated[str | None, Option(help="The column of a table that holds the strings.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="A table's decimal mark, where that is unclear.")]

MOST_WARNINGS = 10


def check_output(out: Path | None, formats: Sequence[str], *inputs: Path | None) -> None:
    if out:
        check_writable(out, inputs)
        if format_of(out) not in ("", *formats):
            raise DataError(f"{out}: cannot write these results as {format_of(out)}; use {', '.join(formats)}")


def complete(
    model: "Model", spec: "SampleSpec | LikelihoodSpec", title: str, on_frame: "Callable[[Frame], None] | None" = None
) -> "SampleResult | LikelihoodResult":
    from unnoise import terminal
    from unnoise.model.loaded import Work

    for warning in spec.warnings[:MOST_WARNINGS]:
        terminal.note(f"warning: {warning}")
    if len(spec.warnings) > MOST_WARNINGS:
        terminal.note(f"and {len(spec.warnings) - MOST_WARNINGS:,} more warnings, which --json lists")
    with terminal.progress(title) as show:
        return Work(model, spec).complete(on_frame, on_progress=lambda share: show(share, ""))
