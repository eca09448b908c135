"""What one core does in a second, for sizing a fleet: python -m benchmarks.capacity"""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # before torch loads, here and in every child

import psutil

import unnoise
from benchmarks.common import row, spread
from benchmarks.speed import ROUNDS, seconds
from benchmarks.speed.service import CLIENTS, rate, serving

CASES = {"names": (1000, 1000, 100), "shakespeare": (4, 128, 2), "mnist": (20, 64, 8), "fashion": (20, 64, 2)}
"""How many are sampled, in how many steps, and how many scored."""


def a_second(count, work, *arguments, **options):
    work(*arguments, **options)
    return spread([count / seconds(work, *arguments, **options) for _ in range(ROUNDS)])


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


if __name__ == "__main__":
    row("Model", "Samples a second", "In steps", "Scores a second, with 128 draws")
    row(*["---"] * 4)
    for name, (sampled, steps, scored) in CASES.items():
        model = unnoise.load(name, "cpu")
        inputs = [sample.tokens for sample in model.sample(scored, seed=0, steps=steps).samples]
        sampling = a_second(sampled, model.sample, sampled, steps=steps)
        row(f"`{name}`", sampling, steps, a_second(scored, model.likelihood, inputs))
    with serving() as api:
        before = cpu_seconds(api.api), cpu_seconds(api.redis)
        served = spread([rate(api, {"model": "names"}, 20) for _ in range(ROUNDS)])
        used = (cpu_seconds(process) - earlier for process, earlier in zip((api.api, api.redis), before, strict=True))
        costs = " and ".join(f"{1000 * each / (ROUNDS * 20 * CLIENTS):.1f}" for each in used)
    print(f"\nRequests for one name, a second: {served}. The API and Redis take {costs} ms of CPU for each.")
