"""What the library costs beside the denoiser."""

import tracemalloc
from functools import partial
from itertools import count
from unittest.mock import patch

import numpy as np
import torch

import unnoise
from benchmarks.speed import ROUNDS, ratios, seconds
from unnoise.model import D3PM, make_process
from unnoise.model.forward import Forward

STEPS, ROWS = 1000, 16


def free_denoiser():
    cases = [(name, *size) for size in ((256, 784, 0.5), (27, 256, 1.5)) for name in ("absorbing", "uniform")]
    for name, symbols, length, target in [*cases, ("gaussian", 256, 784, 3)]:
        title = f"A step in softmaxes: `{name}`, K = {symbols}, L = {length}"
        yield (
            title,
            f"≤ {target}",
            _in_softmaxes(make_process(name, symbols, STEPS), torch.randn(ROWS, length, symbols)),
        )


def _in_softmaxes(process, logits):
    """The softmax pays for no allocation. It is timed now and then during the run, whose clock then stops."""
    softmax, calls, timings = partial(torch.softmax, logits, -1, out=torch.empty_like(logits)), count(), []

    def denoiser(xt, t):
        if next(calls) % 100 == 0:
            timings.append([seconds(softmax) for _ in range(5)])
        return logits[: len(xt)]

    def ratio():
        timings.clear()
        sampling = seconds(chain.sample, ROWS, 0) - np.sum(timings)
        return sampling / STEPS / np.median(timings, 1).mean()

    chain = D3PM(process, denoiser, logits.shape[1])
    chain.sample(steps=2)
    return [ratio() for _ in range(ROUNDS)]


def over_denoiser(work, finish=lambda prediction: prediction[:]):
    """The whole time of some work, over that of its forward passes, up to the logits unless `finish` stops short.

    Each pass is made again as soon as it has ended, and timed alone, so that both sides meet the machine in one mood.
    """
    start, bare = Forward.start, []

    def twice(forward, rows):
        pending = start(forward, rows)

        def wait():
            answer = pending()
            bare.append(seconds(lambda: finish(forward.chain._prediction(start(forward, rows)()))))
            return answer

        return wait

    def ratio():
        bare.clear()
        with patch.object(Forward, "start", twice):
            return seconds(work) / sum(bare) - 1

    work()
    return [ratio() for _ in range(ROUNDS)]


def overheads():
    for name, n, steps, draws in (("shakespeare", 2, 1000, 128), ("mnist", 8, 100, 128), ("fashion", 8, 100, 32)):
        model = unnoise.load(name, "cpu")
        inputs = [sample.tokens for sample in model.sample(2, seed=0, steps=20).samples]
        sample = partial(model.sample, n, seed=0, steps=steps)
        yield f"Sampling {n} of `{name}` in {steps} steps, over its denoiser", "≤ 1.15", over_denoiser(sample)
        if name == "fashion":
            yield "Likewise, over its network without the logistic head", "none", over_denoiser(sample, id)
        score = partial(model.likelihood, inputs, draws=draws, seed=0)
        target = "none" if name == "fashion" else "≤ 1.15"
        yield f"Scoring 2 of `{name}` with {draws} draws, likewise", target, over_denoiser(score)


def frames():
    sample = partial(seconds, unnoise.load("mnist", "cpu").sample, 4, seed=0, steps=100)
    yield "Sampling `mnist` with 32 frames, over none", "≤ 1.1", ratios(partial(sample, on_frame=id), sample)


@torch.no_grad()
def _by_mask_count(chain, tokens, rows, rng):
    """The best published estimate: the rows are shared evenly among the numbers of masked positions."""
    length, x0 = len(tokens), torch.tensor(tokens)
    counts = np.arange(rows) % length + 1
    masked = torch.from_numpy(rng.random((rows, length)).argsort() < counts[:, None])
    log_w = chain.denoiser(x0.where(~masked, chain.process.symbols), torch.ones(rows)).log_softmax(-1)
    costs = -(log_w[:, range(length), x0] * masked).sum(1).numpy() / counts
    return (costs / np.bincount(counts)[counts]).sum()


def variance():
    model, rng, used = unnoise.load("names", "cpu"), np.random.default_rng(0), []
    chain, start = model._stored.chain, Forward.start

    def counting(forward, rows):
        used.append(len(rows))
        return start(forward, rows)

    def ratio(names):
        ours = theirs = 0
        for tokens in names:
            used.clear()
            with patch.object(Forward, "start", counting):
                ours += np.var([model.likelihood([tokens], seed=seed).scores[0].nll for seed in range(12)])
            theirs += np.var([_by_mask_count(chain, tokens, max(sum(used) // 12, len(tokens)), rng) for _ in range(12)])
        return ours / theirs

    names = [sample.tokens for sample in model.sample(400, seed=0).samples]
    long = [tokens for tokens in names if len(tokens) > 7]
    for title, some in (("`names`", names), ("those of over 7 letters, which are not enumerated", long)):
        found = [ratio(some[start : start + 12]) for start in (0, 12, 24)]
        yield f"Variance of the `elbo` over stratifying by mask count: {title}", "≤ 0.5", found


def _bytes(work, size):
    """What the result keeps, and the peak. Torch's own buffers, which a pass bounds, are not traced."""
    tracemalloc.start()
    _result = work(size)
    measured = np.array(tracemalloc.get_traced_memory())
    tracemalloc.stop()
    return measured


def _tenfold(work, few):
    """The small job runs ten times, on both sides of the large one."""
    times = [seconds(work, size) for size in [few] * 5 + [10 * few] + [few] * 5]
    return times.pop(5) / np.mean(times)


def growth():
    model = unnoise.load("names", "cpu")
    names = [sample.value for sample in model.sample(2000, seed=0).samples]
    cases = {
        "samples": (1000, lambda size: model.sample(size, seed=0)),
        "inputs": (200, lambda size: model.likelihood(names[:size], draws=8, seed=0)),
        "draws": (3000, lambda size: model.likelihood(["christopherjohn"], draws=size, seed=0)),
    }
    for what, (few, work) in cases.items():
        title = f"From {few:,} to {10 * few:,} {what}"
        yield f"{title}: time", "≤ 11", [_tenfold(work, few) for _ in range(ROUNDS)]
        (kept, peak), (more_kept, higher_peak) = _bytes(work, few), _bytes(work, 10 * few)
        if what == "draws":
            yield f"{title}: peak memory", "≈ 1", [higher_peak / peak]
        else:
            yield (
                f"{title}: the peak memory's growth, over the results'",
                "≈ 1",
                [(higher_peak - peak) / (more_kept - kept)],
            )
