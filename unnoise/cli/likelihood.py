"""`unnoise likelihood`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unnoise.cli import common
from unnoise.cli.common import AsJson, Column, Decimal, Device, Header, Label, ModelName, Revision, Seed, Steps
from unnoise.errors import InvalidRequest
from unnoise.files import format_of, write_output


def likelihood(
    model: ModelName,
    file: Annotated[Path, Argument(metavar="FILE", help="In any format that train reads; - is standard input.")],
    method: Annotated[str, Option(help="elbo, importance or ordered.")] = "elbo",
    draws: Annotated[int | None, Option(help="Noisy copies an input for elbo (128), paths for importance (8).")] = None,
    seed: Seed = None,
    steps: Steps = None,
    label: Label = None,
    per_token: Annotated[bool, Option("--per-token", help="Also give each position's share.")] = False,
    only: Annotated[str | None, Option(help="Score just these positions (0,3,5-7) or columns; or changes.")] = None,
    reference: Annotated[str | None, Option(help="A value, or a file of one, to compare each input with.")] = None,
    revision: Revision = None,
    skip_invalid: Annotated[bool, Option("--skip-invalid", help="Report bad inputs and score the rest.")] = False,
    out: Annotated[Path | None, Option(help="A .csv or .tsv file with each input beside its score, or .json.")] = None,
    as_json: AsJson = False,
    header: Header = None,
    column: Column = None,
    decimal: Decimal = None,
    device: Device = "auto",
    allow_denoiser: common.AllowDenoiser = None,
) -> None:
    """Score each item of a file, in nats. Lower is likelier."""
    flags = dict(locals())
    import unnoise
    from unnoise import terminal
    from unnoise.cli.values import positions_of, value_of
    from unnoise.readers.inputs import Reading, read_inputs
    from unnoise.schemas.fields import validate
    from unnoise.schemas.requests import LikelihoodOptions
    from unnoise.schemas.results import LikelihoodResult
    from unnoise.specs import resolve_likelihood
    from unnoise.writers.scores import SCORE_FORMATS, score_table

    common.check_output(out, SCORE_FORMATS, file, Path(model))
    loaded, how = unnoise.load(model, device, allow_denoisers=allow_denoiser), Reading(header, column, decimal)
    codec = loaded._signature.codec
    items = read_inputs(file, codec, how)
    fields = {name: flags[name] for name in LikelihoodOptions.model_fields if name in flags} | {
        "inputs": items.values,
        "only": only and positions_of(only, codec),
        "reference": value_of("--reference", reference, codec, how),
    }
    options, skipped = validate(LikelihoodOptions, fields), dict[int, str]()
    try:
        spec = resolve_likelihood(options, loaded._signature)
    except InvalidRequest as error:
        skipped = items.faults(error)
        if not skip_invalid or len(skipped) in (0, len(items.values)):
            raise items.locate(error, "; --skip-invalid scores the rest" * (len(skipped) < len(items.values))) from None
        options.inputs = [value for index, value in enumerate(items.values) if index not in skipped]
        spec = resolve_likelihood(options, loaded._signature)
    spec.warnings += items.notes + [f"skipped {items.place(index)}: {cause}" for index, cause in skipped.items()]

    result = common.complete(loaded, spec, "Scoring")
    assert isinstance(result, LikelihoodResult)
    if seed is None and not as_json:
        terminal.note(f"seed {result.seed}")
    if out:
        is_json = format_of(out) == ".json"
        text = result.model_dump_json() if is_json else score_table(items, result.scores, skipped, out)
        write_output(out, text.encode())
        if warned := [score.warnings[0] for score in result.scores if score.warnings]:
            terminal.note(f"warning: {len(warned):,} of the scores in {out} have warnings, such as: {warned[0]}")
    if as_json:
        print(result.model_dump_json())
    elif not out:
        print(score_table(items, result.scores, skipped, None), end="")
