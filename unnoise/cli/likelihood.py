"""`unnoise likelihood`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unnoise.cli.common import AsJson, Device, Label, ModelName, Revision, Seed, Steps, complete
from unnoise.cli.output import check_output, format_scores
from unnoise.errors import InvalidRequest
from unnoise.files import write_atomically
from unnoise.readers.sequences import read_sequences


def likelihood(
    model: ModelName,
    file: Annotated[Path, Argument(metavar="FILE", help="One item a line, or FASTA; - is standard input.")],
    method: Annotated[str, Option(help="elbo, importance or ordered.")] = "elbo",
    draws: Annotated[int | None, Option(help="Noisy copies an input for elbo (128), paths for importance (8).")] = None,
    seed: Seed = None,
    steps: Steps = None,
    label: Label = None,
    per_token: Annotated[bool, Option("--per-token", help="Also give each position's share.")] = False,
    only: Annotated[str | None, Option(help="Score just these positions, as 0,3,5-7; or changes.")] = None,
    reference: Annotated[str | None, Option(help="A value to compare each input with.")] = None,
    revision: Revision = None,
    skip_invalid: Annotated[bool, Option("--skip-invalid", help="Report bad inputs and score the rest.")] = False,
    out: Annotated[Path | None, Option(help="Write CSV here.")] = None,
    as_json: AsJson = False,
    device: Device = "auto",
) -> None:
    """Score each item of a file, in nats. Lower is likelier."""
    flags = dict(locals())
    import unnoise
    from unnoise import terminal
    from unnoise.schemas.fields import validate
    from unnoise.schemas.requests import LikelihoodOptions
    from unnoise.schemas.results import LikelihoodResult
    from unnoise.specs import resolve_likelihood

    check_output(out, file, Path(model))
    items = read_sequences(file)
    fields = {name: flags[name] for name in LikelihoodOptions.model_fields if name in flags}
    options = validate(LikelihoodOptions, fields | {"inputs": items.values, "only": only and _positions(only)})
    loaded = unnoise.load(model, device)
    skipped: dict[int, str] = {}
    try:
        spec = resolve_likelihood(options, loaded._signature)
    except InvalidRequest as error:
        skipped = items.faults(error)
        if not skip_invalid or len(skipped) in (0, len(items.values)):
            raise items.locate(error, "; --skip-invalid scores the rest" * (len(skipped) < len(items.values))) from None
        options.inputs = [value for index, value in enumerate(items.values) if index not in skipped]
        spec = resolve_likelihood(options, loaded._signature)
    spec.warnings += items.notes + [f"skipped {items.place(index)}: {cause}" for index, cause in skipped.items()]

    result = complete(loaded, spec, "Scoring")
    assert isinstance(result, LikelihoodResult)
    if seed is None and not as_json:
        terminal.note(f"seed {result.seed}")
    if out:
        write_atomically(out, format_scores(items, result.scores, skipped, out).encode())
    if as_json or not out:
        print(result.model_dump_json() if as_json else format_scores(items, result.scores, skipped, None).rstrip("\n"))


def _positions(text: str) -> str | list[int | str]:
    if text == "changes":
        return text
    positions: list[int | str] = []
    for part in text.strip("[]").split(","):
        span = re.fullmatch(r"([0-9]{1,6})-([0-9]{1,6})", part.strip())
        positions += range(int(span[1]), int(span[2]) + 1) if span and int(span[1]) <= int(span[2]) else [part.strip()]
    return positions
