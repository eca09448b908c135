"""Flags that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from unnoise.errors import DataError
from unnoise.files import check_writable, format_of

ModelName = Annotated[str, Argument(metavar="MODEL", help="A checkpoint file, or a bundled model such as names.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.", envvar="UNNOISE_DEVICE")]
AllowDenoiser = Annotated[
    list[str] | None, Option(help="A package.module:factory that a checkpoint may import. Repeatable.")
]
FirstPosition = Annotated[
    int | None, Option(min=0, help="The number of the reference's first position. Default: from its header, or 1.")
]
Url = Annotated[str | None, Option(help="Ask this service, with the key in UNNOISE_API_KEY if it needs one.")]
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


def check_output(out: Path | None, formats: Sequence[str], *inputs: Path | None) -> None:
    if out:
        check_writable(out, inputs)
        if format_of(out) not in ("", *formats):
            raise DataError(f"{out}: cannot write these results as {format_of(out)}; use {', '.join(formats)}")
