"""The binary heartbeat of Sohl-Dickstein et al. 2015, learnt under a bit that flips.

python examples/flipping_bit.py [PICTURE]
"""

import sys
import tempfile

import numpy as np
from matplotlib.figure import Figure

import unnoise

FLIP, CHANCE = [[0, 1], [1, 0]], 0.004
phases = np.array([np.arange(20) % 5 == phase for phase in range(5)], int)

with tempfile.TemporaryDirectory() as folder:
    chain = {"matrix": FLIP, "start": CHANCE, "stop": CHANCE, "timesteps": 1000}
    network = {"denoiser": "mlp", "width": 128, "depth": 1, "dropout": 0, "weight_decay": 0, "ema": 0.2}
    model = unnoise.train(np.tile(phases, (2000, 1)), f"{folder}/beat.safetensors", updates=2000, **chain, **network)

scores = model.likelihood(phases, draws=100_000, seed=0).scores
bits = np.mean([score.nll for score in scores]) / np.log(2)
stderr = np.linalg.norm([score.stderr for score in scores]) / len(scores) / np.log(2)
print(f"{bits:.3f} +/- {stderr:.3f} bits a sequence; the optimum is {np.log2(5):.3f}")

frames = []
model.sample(16, seed=0, frames=21, on_frame=frames.append)
figure = Figure(figsize=(10, 2), layout="constrained")
for axes, frame in zip(figure.subplots(1, 6), [frames[at] for at in (0, 15, 17, 18, 19, 20)], strict=True):
    axes.imshow([sample.tokens for sample in frame.samples], cmap="gray_r")
    axes.set(title=f"t = {frame.t}", xticks=[], yticks=[])
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "flipping_bit.png", dpi=90)
