"""`unnoise likelihood`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unnoise.cli import common
from unnoise.cli.common import AsJson, Column, Decimal, Device, Header, Label, ModelName, Revision, Seed, Steps
from unnoise.errors import InvalidRequest, bad_inputs
from unnoise.files import format_of, write_output


def likelihood(
    model: ModelName,
    file: Annotated[Path, Argument(metavar="FILE", help="In any format that train reads; - is standard input.")] = Path(
        "-"
    ),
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
    oddest: Annotated[int | None, Option(min=1, help="Give just this many inputs, the oddest first.")] = None,
    out: Annotated[Path | None, Option(help="A .csv or .tsv file with each input beside its score, or .json.")] = None,
    as_json: AsJson = False,
    header: Header = None,
    column: Column = None,
    decimal: Decimal = None,
    url: common.Url = None,
    device: Device = "auto",
    allow_denoiser: common.AllowDenoiser = None,
) -> None:
    """Score each item of a file, in nats. Lower is likelier."""
    flags = dict(locals())
    from unnoise import terminal
    from unnoise.cli.source import Source
    from unnoise.cli.values import positions_of, value_of
    from unnoise.readers.inputs import Reading, read_inputs
    from unnoise.schemas.fields import validate
    from unnoise.schemas.requests import LikelihoodOptions
    from unnoise.schemas.results import LikelihoodResult
    from unnoise.writers.scores import SCORE_FORMATS, oddest_rows, score_rows, score_table

    if str(file) == "-" and os.isatty(0):
        terminal.note("Reading inputs from the keyboard; Ctrl-D ends them.")
    common.check_output(out, SCORE_FORMATS, file, Path(model))
    is_json = out is not None and format_of(out) == ".json"
    if oddest and (as_json or is_json):
        raise InvalidRequest("--oddest makes a table; JSON has every score, in the order of the inputs")
    source, how = Source(model, url, device, allow_denoiser), Reading(header, column, decimal)
    codec = source.codec
    items = read_inputs(file, codec, how)
    fields = {name: flags[name] for name in LikelihoodOptions.model_fields if name in flags} | {
        "inputs": items.values,
        "only": only and positions_of(only, codec),
        "reference": value_of("--reference", reference, codec, how),
    }
    options, skipped = validate(LikelihoodOptions, fields), dict[int, str]()
    while True:  # a service may name only some of the bad inputs at a time
        kept = [index for index in range(len(items.values)) if index not in skipped]
        options.inputs = [items.values[index] for index in kept]
        notes = items.notes + [f"skipped {items.place(index)}: {cause}" for index, cause in skipped.items()]
        try:
            result = source.complete(options, "Scoring", notes)
            break
        except InvalidRequest as error:
            faults = {kept[index]: cause for index, cause in bad_inputs(error).items()}
            if not skip_invalid or len(faults) in (0, len(kept)):
                advice = "; --skip-invalid scores the rest" * (len(faults) < len(kept))
                raise items.locate(faults, advice) if faults else error from None
            skipped |= faults
    assert isinstance(result, LikelihoodResult)
    if seed is None and not as_json:
        terminal.note(f"seed {result.seed}")
    if oddest:
        rows = oddest_rows(items, dict(zip(kept, result.scores, strict=True)), oddest)
    else:
        rows = score_rows(items, result.scores, skipped)
    if out:
        text = result.model_dump_json() if is_json else score_table(rows, out)
        write_output(out, text.encode())
        if warned := [score.warnings[0] for score in result.scores if score.warnings]:
            terminal.note(f"warning: {len(warned):,} of the scores in {out} have warnings, such as: {warned[0]}")
    if as_json:
        print(result.model_dump_json())
    elif not out:
        print(terminal.columns(rows) if sys.stdout.isatty() else score_table(rows, None), end="")
