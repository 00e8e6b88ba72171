"""Random numbers that are a pure function of their keys, so that order and laziness change nothing."""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np

from sim_node.engine.kernels.jit import inlined, kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# Interpolating the normal distribution's quantiles is ten times quicker than working them out, but not in its tails.
STEPS, TAIL = 4096, 8
QUANTILES = np.array([NormalDist().inv_cdf(min(max(k, 1), STEPS - 1) / STEPS) for k in range(STEPS + 1)])


@inlined
def _scrambled(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def uniform(key: int, first: int, second: int) -> float:
    """A number above 0 and below 1."""
    bits = _scrambled(_scrambled(np.uint64(key) + GOLDEN * np.uint64(first + 1)) + GOLDEN * np.uint64(second + 1))
    return (np.int64(bits >> np.uint64(12)) + 0.5) * 2.0**-52


@inlined
def normal(key: int, first: int, second: int) -> float:
    """A number of the standard normal distribution."""
    place = uniform(key, first, second) * STEPS
    if TAIL <= place < STEPS - TAIL:
        k = np.uint32(place)
        return QUANTILES[k] + (place - k) * (QUANTILES[k + np.uint32(1)] - QUANTILES[k])
    # Abramowitz and Stegun's formula 26.2.23, which is good to 0.0005.
    t = math.sqrt(-2 * math.log(min(place, STEPS - place) / STEPS))
    size = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    return size if place > TAIL else -size


@kernel
def fill_random(keys: np.ndarray, is_normal: bool, out: np.ndarray) -> None:
    """Each row of out (n, k) follows from its own one of the keys (n,)."""
    for i in range(len(out)):
        for k in range(out.shape[1]):
            out[i, k] = normal(keys[i], 0, k) if is_normal else uniform(keys[i], 0, k)
