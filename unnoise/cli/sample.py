"""`unnoise sample`."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from unnoise.cli import common
from unnoise.cli.common import AsJson, Column, Decimal, Device, Header, Label, ModelName, Revision, Seed, Steps
from unnoise.errors import InvalidRequest
from unnoise.files import format_of, write_output

if TYPE_CHECKING:
    from unnoise.codecs import Codec
    from unnoise.schemas.results import Frame


def sample(
    model: ModelName,
    n: Annotated[int, Option("-n", "--n", help="How many samples.")] = 1,
    seed: Seed = None,
    steps: Steps = None,
    temperature: Annotated[float, Option(help="Below 1 is more typical, above 1 more varied.")] = 1.0,
    top_p: Annotated[float, Option(help="Keep the likeliest symbols that hold this share.")] = 1.0,
    length: Annotated[int | None, Option(help="Fix the length.")] = None,
    given: Annotated[
        str | None, Option(help="A value to complete: ma___a, a prefix, age=30,sex=Male, or a PNG with holes.")
    ] = None,
    hole: Annotated[str, Option(help="The character that marks a hole.")] = "_",
    fill: Annotated[
        Path | None,
        Option("--fill", "--inputs", help="A file of such values, or a table with missing cells: n completions each."),
    ] = None,
    allow: Annotated[list[str] | None, Option(help="Limit a position (from 0) or column, as 3=DE. Repeatable.")] = None,
    forbid: Annotated[list[str] | None, Option(help="Ban symbols, as BZX or B,Z,X.")] = None,
    reference: Annotated[str | None, Option(help="A FASTA file, or a sequence, to redesign.")] = None,
    redesign: Annotated[
        str | None, Option(help="Its positions to draw afresh, as 40-45,57. --allow then numbers them alike.")
    ] = None,
    first_position: common.FirstPosition = None,
    label: Label = None,
    guidance: Annotated[float, Option(help="Classifier-free guidance towards the label; 1 is none.")] = 1.0,
    start: Annotated[str | None, Option(help="Corrupt this value, then denoise it.")] = None,
    strength: Annotated[float | None, Option(help="How far to corrupt it, from 0 to 1. Default: 0.5.")] = None,
    order: Annotated[str, Option(help="chain, left_to_right or confidence.")] = "chain",
    frames: Annotated[int | None, Option(help="Show this many x_t frames on stderr.")] = None,
    revision: Revision = None,
    out: Annotated[
        Path | None, Option(help="A .txt, .fasta, .csv, .npy, .png or .json file, or a .gif of the chain.")
    ] = None,
    as_json: AsJson = False,
    header: Header = None,
    column: Column = None,
    decimal: Decimal = None,
    device: Device = "auto",
    allow_denoiser: common.AllowDenoiser = None,
) -> None:
    """Draw samples from a model."""
    flags = dict(locals())
    import unnoise
    from unnoise import terminal
    from unnoise.cli.values import allow_rules, redesign_fields, symbols_of, value_of
    from unnoise.codecs import ImageCodec
    from unnoise.readers.inputs import Reading, read_inputs
    from unnoise.schemas.fields import validate
    from unnoise.schemas.requests import SampleOptions
    from unnoise.schemas.results import SampleResult
    from unnoise.specs.sample import DEFAULT_FRAMES, resolve_sample
    from unnoise.writers import pictures, samples

    loaded = unnoise.load(model, device, allow_denoisers=allow_denoiser)
    codec, suffix = loaded._signature.codec, format_of(out) if out else None
    common.check_output(out, samples.SAMPLE_FORMATS[codec.kind], fill, Path(model), Path(reference or ""))
    with_holes = Reading(header, column, decimal, with_holes=True)
    partial = read_inputs(fill, codec, with_holes) if fill else None
    fields = {name: flags[name] for name in SampleOptions.model_fields if name in flags} | {
        "given": value_of("--given", given, codec, with_holes),
        "start": value_of("--start", start, codec, Reading(header, column, decimal)),
        "allow": allow and allow_rules(allow, codec),
        "forbid": forbid and [symbol for text in forbid for symbol in symbols_of(text, codec)],
        "inputs": partial and partial.values,
    }
    notes = partial.notes if partial else []
    if reference and redesign and not (given or fill):
        fields |= redesign_fields(fields, codec, reference, redesign, first_position, notes)
    elif reference or redesign or first_position is not None:
        raise InvalidRequest("--reference and --redesign go together, in place of --given or --fill")
    if suffix == ".gif" and frames == 0:
        raise InvalidRequest("a GIF needs frames; leave out --frames 0")
    try:
        spec = resolve_sample(validate(SampleOptions, fields), loaded._signature, DEFAULT_FRAMES * (suffix == ".gif"))
    except InvalidRequest as error:
        raise (partial.locate(error) if partial else error) from None
    spec.warnings += notes

    film: list[Frame] = []
    result = common.complete(loaded, spec, "Sampling", film.append if suffix == ".gif" else lambda f: _show(f, codec))
    assert isinstance(result, SampleResult)
    if seed is None and not as_json:
        terminal.note(f"seed {result.seed}")
    if out and film:
        lines = [[samples.one_line(each.value) for each in frame.samples] for frame in film]
        write_output(out, pictures.animation(film, codec, lines))
        if len(lines[0]) < spec.count:
            terminal.note(f"warning: a GIF shows the first {len(lines[0])} samples")
    elif out and suffix == ".json":
        write_output(out, result.model_dump_json().encode())
    elif out:
        write_output(out, samples.sample_file(result.samples, codec, partial, out))
    if as_json:
        print(result.model_dump_json())
    elif not out and isinstance(codec, ImageCodec) and sys.stdout.isatty():
        rows = [each.tokens for each in result.samples]
        print(pictures.block_picture(rows, codec, shutil.get_terminal_size().columns))
    elif not out:
        print(samples.sample_text(result.samples, codec, partial, None), end="")


def _show(frame: "Frame", codec: "Codec") -> None:
    from unnoise import terminal
    from unnoise.codecs import ImageCodec
    from unnoise.writers import pictures, samples

    if isinstance(codec, ImageCodec) and sys.stderr.isatty():
        rows = [each.tokens for each in frame.samples]
        terminal.note(f"t={frame.t}\n{pictures.block_picture(rows, codec, shutil.get_terminal_size().columns)}")
    else:
        terminal.note(f"t={frame.t:<5} {'  '.join(samples.one_line(each.value) for each in frame.samples)}")
