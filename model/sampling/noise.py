"""Noise as a pure function of (seed, sample index, use, step, position), so that batching cannot change it."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from unnoise.model.run import Floats, Ints

Keys = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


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
    counter = np.atleast_1d((step << 32) + (position << 3) + use).astype(np.uint64)
    return (_mix(keys + counter * _GOLDEN) >> np.uint64(11)) * 2.0**-53


def _mix(z: Keys) -> Keys:
    """The output function of SplitMix64 (Steele et al. 2014)."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))
