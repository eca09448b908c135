"""Other samplers, with the same denoiser. Each is given its own lengths and float32, and runs without gradients."""

from functools import partial

import torch
from diffusers import VQDiffusionScheduler
from flow_matching.path import MixtureDiscreteProbPath
from flow_matching.path.scheduler import PolynomialConvexScheduler
from flow_matching.solver import MixtureDiscreteEulerSolver

import unnoise
from benchmarks.speed import ROUNDS, seconds

STEPS = 1000


def flow_matching(logits_of, process, x):
    def probabilities(x, t):
        return torch.nn.functional.pad(logits_of(x).softmax(-1), (0, 1))

    path = MixtureDiscreteProbPath(PolynomialConvexScheduler(n=1.0))
    return MixtureDiscreteEulerSolver(probabilities, path, process.states).sample(x, step_size=1 / STEPS)


def diffusers(logits_of, process, x):
    scheduler = VQDiffusionScheduler(process.states, STEPS)
    scheduler.set_timesteps(STEPS)
    for t in scheduler.timesteps:
        x = scheduler.step(logits_of(x).log_softmax(-1).mT.clamp(min=-70), t, x).prev_sample
    return x


def dense_loop(logits_of, process, x):
    """The paper's reverse step as it is written, with whole matrices."""
    for t in range(STEPS, 0, -1):
        step, earlier = process.transition(t - 1, t).float(), process.transition(0, t - 1).float()
        weights = step.T[x] * (logits_of(x).softmax(-1) @ earlier[: process.symbols])
        x = torch.multinomial(weights.flatten(0, 1), 1).view_as(x)
    return x


@torch.no_grad()
def samplers():
    # As many rows as the denoiser needs to reach its full speed.
    for name, rows, target in (("names", 64, 20), ("shakespeare", 1, 3)):
        model = unnoise.load(name, "cpu")
        chain, length = model._stored.chain, 6 if name == "names" else model.info().length

        def logits_of(x, denoiser=chain.denoiser):
            return denoiser(x, torch.ones(len(x)))

        masks, times = torch.full((rows, length), chain.process.symbols), {}
        sides = {
            peer.__name__: partial(peer, logits_of, chain.process, masks)
            for peer in (flow_matching, diffusers, dense_loop)
        }
        for _ in range(ROUNDS):
            ours = seconds(model.sample, rows, length=length)
            for peer, sample in sides.items():
                times.setdefault(peer, []).append(seconds(sample) / ours)
        faster = min(("flow_matching", "diffusers"), key=lambda peer: sum(times[peer]))
        yield f"Samples a second on `{name}`, over the faster peer, `{faster}`", f"≥ {target}", times[faster]
        yield "Likewise, over a plain dense loop", "none", times["dense_loop"]
