"""`unnoise sample`."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from unnoise.cli import common
from unnoise.cli.common import AsJson, Column, Decimal, Device, Header, Label, ModelName, Revision, Seed, Steps
from unnoise.errors import InvalidRequest, bad_inputs
from unnoise.files import format_of, write_output


def sample(
    model: ModelName,
    n: Annotated[int, Option("-n", "--n", help="How many samples.")] = 1,
    seed: Seed = None,
    offset: Annotated[int, Option(help="Go on from this sample of the seed's.")] = 0,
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
    watch: Annotated[bool, Option("--watch", help="Show the samples resolving.")] = False,
    revision: Revision = None,
    out: Annotated[
        Path | None, Option(help="A .txt, .fasta, .csv, .npy, .png or .json file, or a .gif of the chain.")
    ] = None,
    as_json: AsJson = False,
    header: Header = None,
    column: Column = None,
    decimal: Decimal = None,
    url: common.Url = None,
    device: Device = "auto",
    allow_denoiser: common.AllowDenoiser = None,
) -> None:
    """Draw samples from a model."""
    flags = dict(locals())
    from unnoise import terminal
    from unnoise.cli.source import Source
    from unnoise.cli.values import allow_rules, redesign_fields, symbols_of, value_of
    from unnoise.cli.watch import showing
    from unnoise.codecs import ImageCodec
    from unnoise.readers.inputs import Reading, read_inputs
    from unnoise.schemas.fields import validate
    from unnoise.schemas.requests import SampleOptions
    from unnoise.schemas.results import Frame, SampleResult
    from unnoise.writers import pictures, samples

    source = Source(model, url, device, allow_denoiser)
    codec, suffix = source.codec, format_of(out) if out else None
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
    film: list[Frame] = []
    with showing(codec, in_place=watch) as show:

        def on_frame(frame: Frame) -> None:
            if suffix == ".gif":
                film.append(frame)
            if watch or suffix != ".gif":
                show(frame)

        try:
            options, is_framed = validate(SampleOptions, fields), watch or frames or suffix == ".gif"
            result = source.complete(options, None if watch else "Sampling", notes, on_frame if is_framed else None)
        except InvalidRequest as error:
            faults = bad_inputs(error)
            raise partial.locate(faults) if partial and faults else error from None
    assert isinstance(result, SampleResult)
    if seed is None and not as_json:
        terminal.note(f"seed {result.seed}")
    if out and film:
        lines = [[samples.one_line(each.value) for each in frame.samples] for frame in film]
        write_output(out, pictures.animation(film, codec, lines))
        if len(lines[0]) < len(result.samples):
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
