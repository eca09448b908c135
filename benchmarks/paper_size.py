"""A network of the paper's size for text8, on a GPU: python -m benchmarks.paper_size

Its weights are random, which changes no time. The GPU is busy for about as long as the passes take when replayed alone,
so the busy share is at most the reciprocal of each ratio; `nvidia-smi` is sampled too.
"""

import argparse
import subprocess
from functools import partial

import torch

import unnoise
from benchmarks.common import row, spread
from benchmarks.speed.library import over_denoiser
from unnoise.codecs import TextCodec
from unnoise.model import make_process
from unnoise.model.checkpoint import Checkpoint, Description, build_chain
from unnoise.model.denoisers import TransformerConfig
from unnoise.model.lengths import Lengths
from unnoise.settings import Loading


def busy_percent(work):
    query = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=100", "--id=0"]
    with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
        work()
        watcher.terminate()
        return spread([float(line) for line in watcher.stdout])


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--device", default="cuda")
    flags.add_argument("--rows", type=int, default=512)
    flags = flags.parse_args()
    network = TransformerConfig(width=768, depth=10, heads=12, dropout=0, head="plain", uses_time=False, anchored=False)
    description = Description(
        codec=TextCodec(alphabet=" abcdefghijklmnopqrstuvwxyz", length=256), labels=[], denoiser=network
    )
    chain = build_chain(description, make_process("absorbing", 27))
    chain.denoiser.to(flags.device).eval()
    model = unnoise.Model("text8", Checkpoint(description, chain, Lengths()), Loading())
    model._forward.warm_up()
    inputs = torch.randint(27, (flags.rows, 256))
    row(
        f"{model.info().parameters:,} parameters in {model._forward.precision}",
        "Over the denoiser (≤ 1.15)",
        "Busy % (≥ 90)",
    )
    for name, work in {
        "Sampling": partial(model.sample, flags.rows, seed=0, steps=min(128, flags.rows)),
        "Scoring": partial(model.likelihood, inputs, seed=0, draws=min(128, flags.rows)),
    }.items():
        row(name, spread(over_denoiser(work)), busy_percent(work) if flags.device != "cpu" else "")
