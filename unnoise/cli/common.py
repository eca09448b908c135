"""Flags that several commands take, and running a spec under a progress bar."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from unnoise.model.loaded import Model
    from unnoise.schemas.results import LikelihoodResult, SampleResult
    from unnoise.specs import LikelihoodSpec, SampleSpec

ModelName = Annotated[str, Argument(metavar="MODEL", help="A checkpoint file, or a bundled model such as names.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.", envvar="UNNOISE_DEVICE")]
Seed = Annotated[int | None, Option(help="Fixes the noise. Default: drawn, and shown on stderr.")]
Steps = Annotated[int | None, Option(help="Reverse steps, evenly skipping. Default: the model's T.")]
Label = Annotated[str | None, Option(help="The class, for a model trained with labels.")]
Revision = Annotated[str | None, Option(help="Refuse unless the model is at this revision.")]
AsJson = Annotated[bool, Option("--json", help="Print the whole result as JSON.")]


def complete(model: "Model", spec: "SampleSpec | LikelihoodSpec", title: str) -> "SampleResult | LikelihoodResult":
    from unnoise import terminal
    from unnoise.model.loaded import Work

    work = Work(model, spec)
    with terminal.progress(title) as show:
        result = work.complete(
            on_frame=lambda frame: terminal.note(
                f"t={frame.t:<5} {' '.join(str(each.value) for each in frame.samples)}"
            ),
            on_progress=lambda share: show(share, ""),
        )
    for warning in result.warnings:
        terminal.note(f"warning: {warning}")
    return result
