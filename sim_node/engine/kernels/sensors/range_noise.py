"""Noise that follows from each row's own key, so that a row does not depend on how many others there are."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np

from sim_node.engine.kernels.jit import inlined, kernel
from sim_node.engine.kernels.scalars import least, most

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# Looking up equally likely values of the normal distribution is ten times quicker than working them out.
BITS = 12
QUANTILES = np.array([NormalDist().inv_cdf((k + 0.5) / 2**BITS) for k in range(2**BITS)])


@inlined
def _mixed(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def add_range_noise(ranges: np.ndarray, spread: np.ndarray, keys: np.ndarray, nearest: float, reach: float) -> None:
    """Add normal noise of deviation spread (n,) m to the hits among ranges (n, beams), from keys (n,) uint64.

    A miss reads `reach` and stays so.
    """
    for i in range(len(ranges)):
        state = _mixed(keys[i])
        for beam in range(ranges.shape[1]):
            state += GOLDEN
            noisy = ranges[i, beam] + spread[i] * QUANTILES[_mixed(state) >> np.uint64(64 - BITS)]
            ranges[i, beam] = least(most(noisy, nearest), reach) if ranges[i, beam] < np.float32(reach) else reach


@kernel
def replace_limits(ranges: np.ndarray, nearest: np.float32, too_near: float, miss: float) -> None:
    """Give ranges (n, beams) a driver's own values for what is under `nearest`, and for inf."""
    for i in range(len(ranges)):
        for beam in range(np.uint64(ranges.shape[1])):
            value = ranges[i, beam]
            ranges[i, beam] = (
                np.float32(too_near) if value < nearest else np.float32(miss) if value == np.inf else value
            )
