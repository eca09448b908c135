"""`unnoise sample`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from unnoise.cli.common import AsJson, Device, Label, ModelName, Revision, Seed, Steps, complete
from unnoise.cli.output import check_output, format_samples
from unnoise.errors import InvalidRequest, quote
from unnoise.files import write_atomically
from unnoise.readers.sequences import read_sequences


def sample(
    model: ModelName,
    n: Annotated[int, Option("-n", "--n", help="How many samples.")] = 1,
    seed: Seed = None,
    steps: Steps = None,
    temperature: Annotated[float, Option(help="Below 1 is more typical, above 1 more varied.")] = 1.0,
    top_p: Annotated[float, Option(help="Keep the likeliest symbols that hold this share.")] = 1.0,
    length: Annotated[int | None, Option(help="Fix the length.")] = None,
    given: Annotated[str | None, Option(help="A value with holes to complete, such as ma___a, or a prefix.")] = None,
    hole: Annotated[str, Option(help="The character that marks a hole.")] = "_",
    fill: Annotated[
        Path | None, Option("--fill", "--inputs", help="A file of such values: n completions each.")
    ] = None,
    allow: Annotated[list[str] | None, Option(help="Limit a position (from 0), as 3=DE. Repeatable.")] = None,
    forbid: Annotated[list[str] | None, Option(help="Ban symbols, as BZX or B,Z,X.")] = None,
    label: Label = None,
    guidance: Annotated[float, Option(help="Classifier-free guidance towards the label; 1 is none.")] = 1.0,
    start: Annotated[str | None, Option(help="Corrupt this value, then denoise it.")] = None,
    strength: Annotated[float | None, Option(help="How far to corrupt it, from 0 to 1. Default: 0.5.")] = None,
    order: Annotated[str, Option(help="chain, left_to_right or confidence.")] = "chain",
    frames: Annotated[int | None, Option(help="Show this many x_t frames on stderr.")] = None,
    revision: Revision = None,
    out: Annotated[Path | None, Option(help="Write here: FASTA or CSV if so named, else one a line.")] = None,
    as_json: AsJson = False,
    device: Device = "auto",
) -> None:
    """Draw samples from a model."""
    flags = dict(locals())
    import unnoise
    from unnoise import terminal
    from unnoise.schemas.fields import validate
    from unnoise.schemas.requests import SampleOptions
    from unnoise.schemas.results import SampleResult
    from unnoise.specs import resolve_sample

    check_output(out, fill, Path(model))
    partial = read_sequences(fill) if fill else None
    fields = {name: flags[name] for name in SampleOptions.model_fields if name in flags}
    fields["allow"] = allow and {key: symbols for rule in allow for key, symbols in _rule(rule).items()}
    fields["forbid"] = forbid and [symbol for text in forbid for symbol in _symbols(text)]
    fields["inputs"] = partial and partial.values
    options, loaded = validate(SampleOptions, fields), unnoise.load(model, device)
    try:
        spec = resolve_sample(options, loaded._signature)
    except InvalidRequest as error:
        raise (partial.locate(error) if partial else error) from None
    spec.warnings += partial.notes if partial else []

    result = complete(loaded, spec, "Sampling")
    assert isinstance(result, SampleResult)
    if seed is None and not as_json:
        terminal.note(f"seed {result.seed}")
    values = [str(each.value) for each in result.samples]
    if out:
        write_atomically(out, format_samples(values, out, partial.ids if partial else None).encode())
    if as_json or not out:
        print(result.model_dump_json() if as_json else "\n".join(values))


def _rule(text: str) -> dict[str, Any]:
    if isinstance(rule := _json(text), dict):
        return rule
    position, equals, symbols = text.partition("=")
    if not equals:
        raise InvalidRequest(f"--allow takes POSITION=SYMBOLS, such as 3=DE, not {quote(text)}")
    return {position: _symbols(symbols)}


def _symbols(text: str) -> list[Any]:
    """From `BZX`, `B,Z,X`, or a JSON list as the HTTP request has it."""
    if len(text) > 2 and isinstance(symbols := _json(text), list):
        return symbols
    return list(text[::2] if len(text) > 2 and set(text[1::2]) == {","} else text)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None
