"""Remake the bundled `names` model.

    python recipes/names.py DATA_FOLDER

DATA_FOLDER/text/names.txt is the file of that name in github.com/karpathy/makemore. Of its sorted unique names,
every tenth is the test split. Training draws its own validation split from the rest.
"""

import argparse
from pathlib import Path

import unnoise

CREDIT = (
    "First names from the US Social Security Administration (ssa.gov), collected by Andrej Karpathy (makemore, MIT)."
)


def split(data: Path) -> tuple[list[str], list[str]]:
    names = sorted(set((data / "text" / "names.txt").read_text(encoding="utf-8").split()))
    return [name for index, name in enumerate(names) if index % 10 != 9], names[9::10]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "unnoise/bundled/names.safetensors")
    arguments = parser.parse_args()
    train, test = split(arguments.data)
    unnoise.train(train, arguments.out, test=test, updates=8000, credit=CREDIT)
