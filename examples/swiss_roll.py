"""A swiss roll on a 32 x 32 grid, corrupted and denoised under three processes. A point is two tokens.

python examples/swiss_roll.py [PICTURE]
"""

import sys
import tempfile

import numpy as np
from matplotlib.figure import Figure

import unnoise

SIDE, STEPS = 32, 100
rng = np.random.default_rng(0)
angle = 1.5 * np.pi * (1 + 2 * rng.random(20_000))
spiral = angle[:, None] * np.stack([np.cos(angle), np.sin(angle)], 1) + 0.35 * rng.normal(size=(len(angle), 2))
points = (spiral + np.array([14.5, 14.5])).round().clip(0, SIDE - 1).astype(int)


def draw(axes, tokens, title):
    """The last row and column hold the points whose coordinate is masked."""
    counts = np.histogram2d(*np.transpose(tokens), bins=np.arange(SIDE + 2))[0]
    axes.imshow(counts.T, origin="lower", cmap="magma_r", vmin=0, vmax=len(tokens) / 120)
    axes.set(title=title, xticks=[], yticks=[])


figure = Figure(figsize=(10, 5.2), layout="constrained")
for row, name in zip(figure.subplots(3, 6), ("uniform", "gaussian", "absorbing"), strict=True):
    chain = {"timesteps": STEPS, "schedule": "mutual_information"}
    with tempfile.TemporaryDirectory() as folder:
        network = {"denoiser": "mlp", "width": 64, "dropout": 0, "learning_rate": 0.01, "quiet": True}
        model = unnoise.train(
            points, f"{folder}/roll.safetensors", levels=SIDE, process=name, updates=500, **chain, **network
        )
    print(f"{name}: {model.info().held_out.summary()}")

    # A frame shows 16 samples, so a crowd takes many runs. Each corrupts a point fully, then denoises it.
    frames = []
    for seed, point in enumerate(points[:150]):
        model.sample(16, seed=seed, start=point, strength=1, steps=10, frames=11, on_frame=frames.append)
    row[0].set_ylabel(name)
    draw(row[0], points, "data")
    moments = [("forward", 20), ("forward", 50), ("forward", STEPS), ("reverse", 20)]
    for axes, (direction, t) in zip(row[1:], moments, strict=False):
        crowd = [
            each.tokens for frame in frames if (frame.direction, frame.t) == (direction, t) for each in frame.samples
        ]
        draw(axes, crowd, f"{direction}, t = {t}")
    draw(row[5], [each.tokens for each in model.sample(8000, seed=0).samples], "samples")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "swiss_roll.png", dpi=90)
