"""Noise as a pure function of (seed, sample index, use, step, position), so that batching cannot change it."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from unnoise.model.run import Floats, Ints

Keys = NDArray[np.uint64]

# As arrays, which NumPy takes up faster than scalars.
_GOLDEN, *_FACTORS = (
    np.array(word, np.uint64) for word in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)
_SHIFTS = [np.array(bits, np.uint64) for bits in (30, 27, 31, 11)]
NEXT_STEP = 1 << 32
"""Added to a use, it gives that use's noise at the step after."""


class Use(IntEnum):
    MOVE = 0
    TARGET = 1
    WAIT = 2
    LENGTH = 3
    START = 4
    RESTART = 5
    FORWARD = 6
    WITHIN_BIN = 7


def sample_keys(seed: int, indices: Ints) -> Keys:
    return _mix(_mix(np.array([seed], np.uint64) + _GOLDEN) + indices.astype(np.uint64) * _GOLDEN)


def uniforms(keys: Keys, use: int | Ints, step: int | Ints, position: int | Ints) -> Floats:
    """53-bit uniforms in [0, 1). The arguments broadcast."""
    counter = np.array(step * NEXT_STEP + (position << 3) + use, np.int64, ndmin=1, copy=None).view(np.uint64)
    return np.multiply((_mix(keys + counter * _GOLDEN) >> _SHIFTS[3]).view(np.int64), 2.0**-53)


def renewed(u: Floats) -> Floats:
    """Fresh uniforms that follow from these, for a draw that needs more than it was given."""
    return uniforms(np.ascontiguousarray(u).view(np.uint64), Use.TARGET, 0, 0)


def _mix(z: Keys) -> Keys:
    """The output function of SplitMix64 (Steele et al. 2014)."""
    z = (z ^ (z >> _SHIFTS[0])) * _FACTORS[0]
    z = (z ^ (z >> _SHIFTS[1])) * _FACTORS[1]
    return z ^ (z >> _SHIFTS[2])
