"""`unnoise scan`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unnoise.cli import common
from unnoise.cli.common import Device, Header, Label, ModelName, Seed
from unnoise.errors import DataError, InvalidRequest, blame
from unnoise.files import is_gzipped, write_output

MOST_SCANNED = 2 * 10**8
"""Mutants times their length."""


def scan(
    model: ModelName,
    reference: Annotated[str, Option(help="A FASTA file, or the sequence itself.")],
    out: Annotated[Path, Option(help="A .csv or .tsv file: the mutants' own columns, and their scores.")],
    mutants: Annotated[
        Path | None, Option(help="A table or list of mutants such as A42G or A42G:L57P. Default: every single one.")
    ] = None,
    first_position: common.FirstPosition = None,
    heat_map: Annotated[Path | None, Option(help="Where the picture goes. Default: beside --out, as .png.")] = None,
    whole: Annotated[bool, Option("--whole", help="Score whole sequences, not just the changes. Slower.")] = False,
    draws: Annotated[int | None, Option(help="Noisy copies a mutant, where they cannot all be tried (128).")] = None,
    seed: Seed = 0,
    label: Label = None,
    skip_invalid: Annotated[bool, Option("--skip-invalid", help="Report bad mutants and score the rest.")] = False,
    column: Annotated[str | None, Option(help="The column of mutants. Default: told from the file.")] = None,
    header: Header = None,
    url: common.Url = None,
    device: Device = "auto",
    allow_denoiser: common.AllowDenoiser = None,
) -> None:
    """Score mutants of a reference. A positive delta is less likely than the reference, and so likelier to harm."""
    from unnoise import terminal
    from unnoise.cli.source import Source
    from unnoise.cli.values import alphabet_of
    from unnoise.mutations import Reference, standard_symbols
    from unnoise.readers.inputs import Inputs
    from unnoise.readers.mutants import read_mutants, read_reference
    from unnoise.schemas.fields import validate
    from unnoise.schemas.requests import LikelihoodOptions
    from unnoise.schemas.results import LikelihoodResult
    from unnoise.writers import heat_map as pictures
    from unnoise.writers.scores import score_rows, score_table

    picture = heat_map or (out.with_suffix("") if is_gzipped(out) else out).with_suffix(".png")
    for path, formats in ((out, (".csv", ".tsv", ".txt")), (picture, (".png",))):
        common.check_output(path, formats, mutants, Path(reference), Path(model))
    notes: list[str] = []
    wild = read_reference(reference, first_position, notes)
    listed = read_mutants(mutants, column, header) if mutants else None
    source = Source(model, url, device, allow_denoiser)
    codec = source.codec
    alphabet = alphabet_of(codec, "scan")
    with blame("/reference"):
        wild = Reference(str(codec.decode(codec.encode(wild.sequence, notes))), wild.first)
    symbols = standard_symbols(alphabet)
    if listed is None:
        names = list(wild.single_substitutions(symbols))
        listed = Inputs(names, names.__getitem__, ["mutant"], [[name] for name in names])
    if len(listed.values) * len(wild.sequence) > MOST_SCANNED:
        raise DataError(
            f"a scan of this reference takes {MOST_SCANNED // len(wild.sequence):,} mutants; split the list"
        )

    changes, skipped = [], dict[int, str]()
    for index, name in enumerate(listed.values):
        try:
            named = wild.changes(name).items()
            changes.append({at: alphabet[codec.token(symbol, notes)] for at, symbol in named})
        except InvalidRequest as error:
            skipped[index] = error.detail if name in error.detail else f"{name[:40]!r}: {error.detail}"
    if skipped and not (skip_invalid and changes):
        raise listed.locate(skipped, "; --skip-invalid scores the rest" * bool(changes))

    fields = {"reference": wild.sequence, "only": None if whole else "changes", "draws": draws, "seed": seed}
    fields |= {"inputs": list(map(wild.mutated, changes)), "label": label}  # type: ignore[dict-item]
    notes += listed.notes + [f"skipped {listed.place(at)}: {cause}" for at, cause in skipped.items()]
    result = source.complete(validate(LikelihoodOptions, fields), "Scanning", notes)
    assert isinstance(result, LikelihoodResult)
    write_output(out, score_table(score_rows(listed, result.scores, skipped), out).encode())
    deltas = [score.delta.nll for score in result.scores if score.delta]
    write_output(picture, pictures.heat_map(wild, symbols, changes, deltas))
    terminal.note(f"Wrote {out} with {len(changes):,} scores, and {picture}.")
