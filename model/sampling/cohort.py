"""A group of samples in flight, and the state that they start from."""

from dataclasses import dataclass

import numpy as np
import torch

from unnoise.codecs import HOLE
from unnoise.errors import InvalidRequest
from unnoise.model.lengths import Lengths
from unnoise.model.probability import draw
from unnoise.model.processes import Process
from unnoise.model.run import PAD, Flags, Ints
from unnoise.model.sampling.noise import Keys, Use, sample_keys, uniforms
from unnoise.model.sampling.steering import Steering
from unnoise.specs import SampleSpec


@dataclass
class Cohort:
    """Arrays are [samples, width], but for `keys` and `lengths`."""

    keys: Keys
    lengths: Ints
    tokens: Ints
    """x_t, with `PAD` after each sample's end."""
    given: Ints
    """The symbol that a position must end as, or `HOLE`."""
    in_play: Flags
    """Where the chain runs: neither padding, nor context that is shown clean."""
    origin: Ints
    """The x_0 that was corrupted to begin with, or `HOLE` where x_T is a draw from pi."""


def begin_cohort(process: Process, spec: SampleSpec, lengths: Lengths, steering: Steering, indices: Ints) -> Cohort:
    keys = sample_keys(spec.seed, spec.offset + indices)
    first = indices[0] // spec.n
    prompts, prompt_of = spec.prompts[first : indices[-1] // spec.n + 1], indices // spec.n - first
    shortest, longest = torch.tensor([(prompt.shortest, prompt.longest) for prompt in prompts])[prompt_of].T
    length = lengths.draw(shortest, longest, spec.label, torch.from_numpy(uniforms(keys, Use.LENGTH, 0, 0))).numpy()

    positions = np.arange(length.max())
    real = positions < length[:, None]
    given = np.array([prompt.tokens + [HOLE] * (len(positions) - len(prompt.tokens)) for prompt in prompts])[prompt_of]
    origin = given if spec.start is None else np.where(given == HOLE, spec.start, given)
    in_play = real if process.noises_context else real & (given == HOLE)

    u = torch.from_numpy(uniforms(keys[:, None], Use.START, 0, positions))
    tokens = draw(process.stationary, u).numpy()
    if (known := origin != HOLE).any():
        tokens[known] = process.corrupt(torch.from_numpy(origin[known]), 0, spec.first_t, u[known]).numpy()
    cohort = Cohort(keys, length, np.where(in_play, tokens, np.where(real, given, PAD)), given, in_play, origin)
    if steering.constrained or process.noises_context:
        _leave_dead_ends(cohort, process, steering, spec.first_t)
    return cohort


def _leave_dead_ends(cohort: Cohort, process: Process, steering: Steering, t: int) -> None:
    """Redraw each state that no allowed symbol can lead to, from its own distribution on the states that one can."""
    open_states = process.spread(process.over_states(steering.allowed.double()), t) > 0
    rules = steering.rule_at[: cohort.tokens.shape[1]]
    stuck = cohort.in_play & (cohort.given == HOLE) & ~open_states.numpy()[rules, cohort.tokens]
    for row in np.flatnonzero(stuck.any(1)):
        position = np.flatnonzero(stuck[row])
        origin = torch.from_numpy(cohort.origin[row, position])
        usual = torch.where(origin[:, None] == HOLE, process.stationary, process.leaving(origin.clamp(min=0), 0, t))
        weights = usual * open_states[rules[position]]
        if not weights.any(-1).all():
            raise InvalidRequest(
                f"position {position[weights.sum(-1).argmin()]} cannot reach an allowed symbol in {t} steps of this "
                "process; allow more symbols or raise strength"
            )
        u = uniforms(cohort.keys[row : row + 1], Use.RESTART, 0, position)
        cohort.tokens[row, position] = draw(weights, torch.from_numpy(u)).numpy()
