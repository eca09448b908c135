"""The public data sets behind the bundled models and the figures in the docs, and how each is split.

docs/figures.md says where each file comes from, and where it goes in the data folder.
"""

import csv
from pathlib import Path

import numpy as np

from unnoise.readers.arrays import read_array

FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")
FASHION_CLASSES = ["top", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"]


def every_tenth_held_out(items):
    return [item for index, item in enumerate(items) if index % 10 != 9], items[9::10]


def names(data):
    """Of the sorted unique names, every tenth is held out."""
    train, test = every_tenth_held_out(sorted(set((data / "text/names.txt").read_text(encoding="utf-8").split())))
    return {"data": train, "test": test}


def shakespeare(data):
    """nanoGPT's split: the last tenth is held out."""
    text = (data / "text/tinyshakespeare.txt").read_text(encoding="utf-8")
    cut = int(0.9 * len(text))
    return {"data": [text[:cut]], "test": [text[cut:]], "kind": "text"}


def mnist(data):
    """Each pixel is white with chance brightness / 255, in one fixed draw."""
    rng = np.random.default_rng(0)
    train, test = (read_array(data / f"mnist/{split}-images-idx3-ubyte.gz") for split in ("train", "t10k"))
    train, test = ((rng.random(images.shape) < images / 255).astype(np.uint8) * 255 for images in (train, test))
    return {"data": train, "test": test, "labels": data / "mnist/train-labels-idx1-ubyte.gz"}


def fashion(data):
    folder = data / "fashion" if (data / "fashion").is_dir() else FASHION_FOLDER
    train, test = (read_array(folder / f"{split}-images-idx3-ubyte.gz") for split in ("train", "t10k"))
    labels = [FASHION_CLASSES[label] for label in read_array(folder / "train-labels-idx1-ubyte.gz")]
    return {"data": train, "test": test, "labels": labels}


def density(data, name):
    """The standard splits of the binary density benchmarks."""
    files = {split: data / f"tables/density/{name}.{split}.data.gz" for split in ("train", "valid", "test")}
    return {"data": files["train"], "valid": files["valid"], "test": files["test"]}


def mushroom(data):
    train, test = every_tenth_held_out(rows(data / "tables/mushroom.csv"))
    return {"data": train, "test": test}


def adult(data):
    """Its nine categorical columns."""
    numeric = ["age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"]
    return {"data": data / "tables/adult_train.csv", "test": data / "tables/adult_test.csv", "drop": numeric}


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
