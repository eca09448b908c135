"""`unnoise train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unnoise.cli.common import Column, Decimal, Device, Header

PROCESSES = "How tokens are corrupted: absorbing, uniform, gaussian and more. A wrong name lists them all."
DATA = "Lines, FASTA, A2M, text, CSV, TSV, Parquet, xlsx, .npy, IDX, or a folder of images; gzipped too."
LABELS = "A file with each item's class, one a line; a table's column; or `folder` for the names of image folders."
Names = list[str] | None


def train(
    data: Annotated[Path, Argument(metavar="DATA", help=DATA)],
    out: Annotated[Path, Option(help="The checkpoint to write, such as my.safetensors.")],
    minutes: Annotated[float | None, Option(help="Train for this long. Default: 5.")] = None,
    updates: Annotated[int | None, Option(help="Train for this many updates, which is repeatable.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with a run that was stopped.")] = False,
    seed: Annotated[int | None, Option(help="Default: 0.")] = None,
    kind: Annotated[str | None, Option(help="sequence, text, table, image or tokens.")] = None,
    valid: Annotated[Path | None, Option(help="Data that chooses the weights to keep. Default: split off.")] = None,
    test: Annotated[Path | None, Option(help="Data used only to report the held-out score.")] = None,
    labels: Annotated[str | None, Option(help=LABELS)] = None,
    levels: Annotated[int | None, Option(help="Grey levels of an image, or symbols of tokens.")] = None,
    length: Annotated[int | None, Option(help="Characters in a window of text. Default: 256.")] = None,
    identity: Annotated[
        float | None, Option(help="Aligned sequences this alike share their weight; 0 is off. Default: 0.8.")
    ] = None,
    header: Header = None,
    column: Column = None,
    missing: Annotated[Names, Option(help="A cell that means missing, such as ?. Repeatable.")] = None,
    drop: Annotated[Names, Option(help="A column to leave out. Repeatable.")] = None,
    numeric: Annotated[Names, Option(help="A column to take as numbers. Repeatable.")] = None,
    categorical: Annotated[Names, Option(help="A column to take as categories. Repeatable.")] = None,
    bins: Annotated[int | None, Option(help="Bins in a numeric column. Default: up to 32.")] = None,
    decimal: Decimal = None,
    process: Annotated[str | None, Option(help=PROCESSES)] = None,
    timesteps: Annotated[int | None, Option(help="The chain's T. Default: 1000.")] = None,
    schedule: Annotated[str | None, Option(help="linear, cosine, inverse or mutual_information.")] = None,
    start: Annotated[float | None, Option(help="The first beta of a linear schedule.")] = None,
    stop: Annotated[float | None, Option(help="Its last beta.")] = None,
    band: Annotated[int | None, Option(help="The furthest move in one step, for band and gaussian.")] = None,
    matrix: Annotated[Path | None, Option(help="Your own transition matrix: CSV, JSON or .npy.")] = None,
    embeddings: Annotated[Path | None, Option(help="A row for each symbol, for neighbours.")] = None,
    k: Annotated[int | None, Option(help="How many neighbours each symbol has.")] = None,
    denoiser: Annotated[str | None, Option(help="transformer, mlp, unet, or package.module:factory.")] = None,
    width: Annotated[int | None, Option(help="The denoiser's width.")] = None,
    depth: Annotated[int | None, Option(help="Its number of blocks.")] = None,
    dropout: Annotated[float | None, Option(help="Its dropout.")] = None,
    head: Annotated[str | None, Option(help="plain, or logistic for ordered symbols.")] = None,
    batch_size: Annotated[int | None, Option(help="Items an update.")] = None,
    learning_rate: Annotated[float | None, Option(help="At its peak.")] = None,
    weight_decay: Annotated[float | None, Option(help="Decoupled, as in AdamW.")] = None,
    hybrid: Annotated[float | None, Option(help="The weight of the cross-entropy in the loss.")] = None,
    damping: Annotated[float | None, Option(help="Steadies the absorbing loss; 0 trains on the bound.")] = None,
    label_dropout: Annotated[float | None, Option(help="The share of labels hidden. Default: 0.2.")] = None,
    ema: Annotated[float | None, Option(help="The share of the run that weights average over. Default: 0.05.")] = None,
    precision: Annotated[str | None, Option(help="auto (default), float32 or bfloat16.")] = None,
    credit: Annotated[str | None, Option(help="Whose data this is; kept in the checkpoint.")] = None,
    device: Device = "auto",
    quiet: Annotated[bool, Option("--quiet", help="Print no progress.")] = False,
) -> None:
    """Train a model on your own data. Whatever you leave out is chosen from the data and the time allowed."""
    flags = {name: value for name, value in locals().items() if value is not None}
    import unnoise

    unnoise.train(**flags)
