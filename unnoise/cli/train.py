"""`unnoise train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

PROCESSES = "absorbing (default), uniform, gaussian, band, grey, neighbours or matrix."


def train(
    data: Annotated[Path, Argument(metavar="DATA", help="One item a line, or FASTA; gzipped too.")],
    out: Annotated[Path, Option(help="The checkpoint to write, such as my.safetensors.")],
    valid: Annotated[Path | None, Option(help="Data that chooses the weights to keep. Default: split off.")] = None,
    test: Annotated[Path | None, Option(help="Data used only to report the held-out score.")] = None,
    kind: Annotated[str | None, Option(help="sequence. Default: told from the file.")] = None,
    labels: Annotated[Path | None, Option(help="A file with each item's class, one a line.")] = None,
    valid_labels: Annotated[Path | None, Option(help="The same for --valid.")] = None,
    minutes: Annotated[float | None, Option(help="Train for this long. Default: 5.")] = None,
    updates: Annotated[int | None, Option(help="Train for this many updates, which is repeatable.")] = None,
    seed: Annotated[int | None, Option(help="Default: 0.")] = None,
    process: Annotated[str | None, Option(help=PROCESSES)] = None,
    timesteps: Annotated[int | None, Option(help="The chain's T. Default: 1000.")] = None,
    schedule: Annotated[str | None, Option(help="linear, cosine, inverse or mutual_information.")] = None,
    start: Annotated[float | None, Option(help="The first beta of a linear schedule.")] = None,
    stop: Annotated[float | None, Option(help="Its last beta.")] = None,
    band: Annotated[int | None, Option(help="The furthest move in one step, for band and gaussian.")] = None,
    matrix: Annotated[Path | None, Option(help="Your own transition matrix: CSV, JSON or .npy.")] = None,
    embeddings: Annotated[Path | None, Option(help="A row for each symbol, for neighbours. Default: derived.")] = None,
    k: Annotated[int | None, Option(help="How many neighbours each symbol has.")] = None,
    width: Annotated[int | None, Option(help="The transformer's width. Default: from the data's size.")] = None,
    depth: Annotated[int | None, Option(help="Its number of blocks.")] = None,
    dropout: Annotated[float | None, Option(help="Default: 0.1.")] = None,
    head: Annotated[str | None, Option(help="plain (default), or logistic for ordered symbols.")] = None,
    batch_size: Annotated[int | None, Option(help="Items an update. Default: about 1,500 tokens' worth.")] = None,
    learning_rate: Annotated[float | None, Option(help="Default: 0.004.")] = None,
    hybrid: Annotated[float | None, Option(help="The weight of the cross-entropy in the loss.")] = None,
    credit: Annotated[str | None, Option(help="Whose data this is; kept in the checkpoint.")] = None,
    device: Annotated[str | None, Option(help="auto (default), cpu, cuda or cuda:N.", envvar="UNNOISE_DEVICE")] = None,
    quiet: Annotated[bool, Option("--quiet", help="Print no progress.")] = False,
) -> None:
    """Train a model on your own data."""
    flags = {name: value for name, value in locals().items() if value is not None}
    import unnoise

    model = unnoise.train(**flags)
    print(f"Wrote {out} (revision {model.revision}). Try: unnoise sample {out} -n 10")
