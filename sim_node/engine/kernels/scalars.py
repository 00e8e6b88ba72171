"""Quick forms of min, max and atan2. numba's own min and max add work for NaN, which never gets this far."""

from __future__ import annotations

import math

from sim_node.engine.kernels.jit import inlined


@inlined
def least(a: float, b: float) -> float:
    return a if a < b else b


@inlined
def most(a: float, b: float) -> float:
    return a if a > b else b


@inlined
def rough_angle(x: float, y: float) -> float:
    """atan2 from 0 to 2 pi, within 0.004 rad."""
    ratio = least(abs(x), abs(y)) / most(most(abs(x), abs(y)), 1e-300)
    angle = ratio * (math.pi / 4 + 0.273 * (1 - ratio))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    return math.tau - angle if y < 0 else angle
