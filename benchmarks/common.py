"""What the benchmarks share."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import unnoise


def parser(description):
    flags = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("data", type=Path, help="the data folder that docs/figures.md describes")
    return flags


def timed_training(data, **options):
    """The model, and the minutes that the whole call took, reading and scoring included."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        model = unnoise.train(data, Path(folder) / "model.safetensors", **options)
        return model, (time.monotonic() - began) / 60


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def spread(values):
    """The median, with the least and the greatest."""
    middle, least, most = (f"{float(f'{each(values):.3g}'):g}" for each in (statistics.median, min, max))
    return f"{middle} ({least} to {most})" if len(values) > 1 else middle
