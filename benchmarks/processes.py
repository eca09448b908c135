"""Three processes on Fashion-MNIST, with one network and number of updates: python -m benchmarks.processes DATA"""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import parser, row, timed_training
from recipes import splits

PROCESSES = ("gaussian", "absorbing", "uniform")
NETWORK = {"denoiser": "unet", "width": 16, "depth": 1, "head": "logistic", "batch_size": 16}
SHOWN = 8

if __name__ == "__main__":
    flags = parser(__doc__)
    flags.add_argument("--updates", type=int, default=1000)
    flags.add_argument("--test-images", type=int, default=1000)
    flags.add_argument("--picture", default="processes.png")
    flags = flags.parse_args()
    split, figure = splits.fashion(flags.data), Figure(figsize=(10, 3), layout="constrained")
    row("Process", "Bits a pixel", "Minutes")
    for name, axes in zip(PROCESSES, figure.subplots(len(PROCESSES), 2, width_ratios=[5, SHOWN]), strict=True):
        test = split["test"][: flags.test_images]
        model, minutes = timed_training(split["data"], test=test, process=name, updates=flags.updates, **NETWORK)
        held_out = model.info().held_out
        bits = held_out.bits_per_token
        row(name, f"{bits:.3f} ± {bits * held_out.stderr / held_out.nll:.3f}", f"{minutes:.1f}")

        frames = []
        samples = model.sample(SHOWN, seed=0, steps=200, frames=21, on_frame=frames.append).samples
        chain = [frames[at].samples[0] for at in (0, 10, 15, 18, 20)]
        for panel, images, title in zip(axes, (chain, samples), ("t = 1000, 500, 250, 100, 0", "samples"), strict=True):
            strip = np.hstack([np.reshape(image.tokens, (28, 28)) for image in images])
            panel.set(xticks=[], yticks=[], title=title if name == PROCESSES[0] else "", facecolor="steelblue")
            panel.imshow(np.ma.masked_equal(strip, 256), cmap="gray", vmin=0, vmax=255)
        axes[0].set_ylabel(f"{name}\n{bits:.2f} bits")
    figure.savefig(flags.picture, dpi=100)
