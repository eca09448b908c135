"""Seconds to sample and to score with each bundled model, on each device here: python -m benchmarks.devices"""

import time

import torch

import unnoise
from benchmarks.common import row
from recipes.bundled import RECIPES

if __name__ == "__main__":
    row("Model", "Device", "64 samples in 32 steps", "Their scores, 32 draws each")
    for name in RECIPES:
        for device in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
            model = unnoise.load(name, device)
            model.sample(steps=32)  # the first call builds tables and kernels
            began = time.perf_counter()
            samples = model.sample(64, seed=0, steps=32).samples
            sampled = time.perf_counter()
            model.likelihood([sample.tokens for sample in samples], draws=32, seed=0)
            row(name, device, f"{sampled - began:.2f}", f"{time.perf_counter() - sampled:.2f}")
