"""Random numbers that are a pure function of their keys, so that order and laziness change nothing."""

from __future__ import annotations

import numpy as np

from sim_node.engine.kernels.jit import inlined


@inlined
def _scrambled(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def uniform(key: int, first: int, second: int) -> float:
    """A number above 0 and below 1."""
    golden = np.uint64(0x9E3779B97F4A7C15)
    bits = _scrambled(_scrambled(np.uint64(key) + golden * np.uint64(first + 1)) + golden * np.uint64(second + 1))
    return (float(bits >> np.uint64(12)) + 0.5) * 2.0**-52
