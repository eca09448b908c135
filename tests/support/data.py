"""Small made-up data sets, and training on them briefly."""

import csv

import numpy as np

import unnoise

QUICK = ["--updates", 30, "--width", 16, "--depth", 1, "--batch-size", 16]


def train(data, folder, **options):
    options = {"updates": 30, "width": 16, "depth": 1, "batch_size": 16, "quiet": True, "device": "cpu"} | options
    return unnoise.train(data, folder / "model.safetensors", **options)


def people(count=400, seed=0):
    """A header and rows. The city decides the country, and most gains are zero."""
    rng, cities = np.random.default_rng(seed), {"Lyon": "FR", "Köln": "DE", "Porto, Norte": "PT"}
    rows = [["id", "city", "country", "age", "gain", "height"]]
    for index in range(count):
        city, gain = list(cities)[rng.integers(3)], rng.integers(100, 9000) * (rng.random() < 0.1)
        rows.append(
            [
                f"u{seed}-{index}",
                city,
                cities[city],
                str(rng.integers(18, 90)),
                str(gain),
                f"{rng.normal(1.7, 0.1):.2f}",
            ]
        )
    return rows


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def read_csv(path, **dialect):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


def bars(count=60, channels=1):
    """6 x 8 images, each with one bright column."""
    images = np.zeros((count, 6, 8, channels), np.uint8)
    images[np.arange(count), :, np.arange(count) % 8, np.arange(count) % channels] = 255
    return images[..., 0] if channels == 1 else images
