"""Remake a bundled model: python -m recipes.bundled NAME DATA_FOLDER

A run that was stopped goes on where it left off. Copy the result to unnoise/bundled/ to ship it.
"""

import argparse
from pathlib import Path

import unnoise
from recipes import splits

RECIPES = {
    "names": {
        "updates": 8000,
        "damping": 0,
        "dropout": 0.1,
        "credit": "First names from the US Social Security Administration (ssa.gov), collected by Andrej Karpathy "
        "(makemore, MIT).",
    },
    "shakespeare": {
        "updates": 11_500,
        "dropout": 0.05,
        "weight_decay": 0.2,
        "credit": "Tiny Shakespeare, collected by Andrej Karpathy (char-rnn, MIT). The plays are in the public domain.",
    },
    "mnist": {
        "updates": 16_000,
        "label_dropout": 0.7,
        "credit": "MNIST, by Yann LeCun and Corinna Cortes, from NIST data (CC BY-SA 3.0).",
    },
    "fashion": {
        "updates": 7500,
        "label_dropout": 0.5,
        "credit": "Fashion-MNIST, by Zalando SE (MIT).",
    },
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("models"), help="a folder (default: models)")
    parser.add_argument("--minutes", type=float, help="in place of the recipe's own length")
    parser.add_argument("--width", type=int)
    parser.add_argument("--depth", type=int)
    flags = parser.parse_args()
    options = RECIPES[flags.name] | {"width": flags.width, "depth": flags.depth}
    if flags.minutes:
        options |= {"minutes": flags.minutes, "updates": None}
    out = flags.out / f"{flags.name}.safetensors"
    unnoise.train(**getattr(splits, flags.name)(flags.data), out=out, resume=True, **options)
