"""The last check before the physics. Other kernels turn positions into indices, and trust them."""

from __future__ import annotations

import numpy as np

from sim_node.engine.kernels.jit import kernel


@kernel
def first_runaway(twist: np.ndarray, climb: np.ndarray, most: float) -> int:
    """The first body whose twist (n, 3) or climb (n,) is NaN or adds up to more than `most`, or -1."""
    for i in range(len(twist)):
        if not abs(twist[i, 0]) + abs(twist[i, 1]) + abs(twist[i, 2]) + abs(climb[i]) <= most:
            return i
    return -1
