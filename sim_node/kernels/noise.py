"""Noise that follows from each row's own key, so that a row does not depend on how many others there are."""

from __future__ import annotations

import math

import numpy as np

from sim_node.kernels.jit import inlined, kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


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
        state, spare = _mixed(keys[i]), 0.0
        for beam in range(ranges.shape[1]):
            normal = spare
            # Box and Muller's method gives two values from one draw.
            if beam % 2 == 0:
                state += GOLDEN
                bits = _mixed(state)
                size = math.sqrt(-2 * math.log((float(bits >> np.uint64(32)) + 1) / 2**32))
                angle = float(bits & np.uint64(2**32 - 1)) * (math.tau / 2**32)
                normal, spare = size * math.cos(angle), size * math.sin(angle)
            if ranges[i, beam] < np.float32(reach):
                ranges[i, beam] = min(max(ranges[i, beam] + spread[i] * normal, nearest), reach)
