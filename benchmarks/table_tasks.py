"""Finding anomalies, filling cells and scoring a large file, by the commands that a user would type.

python -m benchmarks.table_tasks DATA
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks.common import parser, row
from recipes.splits import every_tenth_held_out, rows


def unnoise(*arguments):
    """Returns the command's peak memory, in megabytes on Linux."""
    process = subprocess.Popen([sys.executable, "-m", "unnoise", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the command failed")
    return usage.ru_maxrss / 1000


def write(name, table):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(table[0]))
        writer.writeheader()
        writer.writerows(table)
    return name


def anomalies(data, minutes):
    train, test = every_tenth_held_out(rows(data / "tables/mushroom.csv"))
    edible = write("edible.csv", [each for each in train if each["class"] == "e"])
    unnoise("train", edible, "--drop", "class", "--out", "edible.safetensors", "--minutes", minutes)
    unnoise("likelihood", "edible.safetensors", write("test.csv", test), "--out", "scored.csv", "--seed", 0)
    scored = rows(Path("scored.csv"))
    poisonous, harmless = ([float(each["nll"]) for each in scored if each["class"] == kind] for kind in "pe")
    row("AUROC of poisonous mushrooms", f"{mannwhitneyu(poisonous, harmless)[0] / len(poisonous) / len(harmless):.4f}")


def imputation(data):
    train, truth = (rows(data / f"tables/adult_{split}.csv") for split in ("train", "test"))
    rng = np.random.default_rng(0)
    blanked = [{name: "" if rng.random() < 0.1 else cell for name, cell in each.items()} for each in truth]
    unnoise("sample", "adult.safetensors", "--fill", write("holes.csv", blanked), "--out", "filled.csv", "--seed", 0)
    triples = zip(truth, blanked, rows(Path("filled.csv")), strict=True)
    cells = [(name, true[name], asked[name], got[name]) for true, asked, got in triples for name in true]
    row("Given cells that changed", sum(asked != got for _, _, asked, got in cells if asked))
    counts = {name: Counter(each[name] for each in train) for name in train[0]}
    for kind, is_numeric in (("Categorical", False), ("Numeric", True)):
        holes = [cell for cell in cells if not cell[2] and cell[1].isdecimal() == is_numeric]
        right = np.mean([true == got for _, true, _, got in holes])
        chance = np.mean([counts[name][true] / len(train) for name, true, _, _ in holes])
        row(f"{kind} holes filled exactly, of {len(holes):,}", f"{right:.1%}; by frequencies {chance:.1%}")


def large_file(data):
    table = write("large.csv", (rows(data / "tables/adult_train.csv") * 4)[:100_000])
    began = time.monotonic()
    megabytes = unnoise("likelihood", "adult.safetensors", table, "--out", "scored.csv", "--seed", 0)
    row(
        f"{len(rows(Path('scored.csv'))):,} rows scored",
        f"{megabytes:.0f} MB, {(time.monotonic() - began) / 60:.1f} minutes",
    )


if __name__ == "__main__":
    flags = parser(__doc__)
    flags.add_argument("--minutes", type=float, default=1, help="for each of two trainings")
    flags = flags.parse_args()
    folder = flags.data.resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        anomalies(folder, flags.minutes)
        unnoise("train", folder / "tables/adult_train.csv", "--out", "adult.safetensors", "--minutes", flags.minutes)
        imputation(folder)
        large_file(folder)
