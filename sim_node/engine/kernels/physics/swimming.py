"""BlueBot's fins, drag and buoyancy. Speeds are forward, left, up and anticlockwise, in the body frame."""

from __future__ import annotations

import math

import numpy as np

from sim_node.engine.kernels.jit import inlined, kernel

WATER, MASS, MOMENT = 998.0, 0.5, 7.225e-4  # kg/m3, kg with the water that moves along, kg m2
FRONT_AREA, SIDE_AREA, TOP_AREA = 3.1416e-3, 1.0925e-2, 5.8905e-3  # m2
CAUDAL, PECTORAL, DORSAL, BUOYANCY = 0.020, 0.006, 0.020, 0.010  # N
PECTORAL_BACK, PECTORAL_ASIDE, PECTORAL_ARM, DRAG_ARM = 0.5, math.sqrt(3) / 2, 0.055, 0.025
CRUISE = 0.16  # m/s, against which the sideways drag grows
MAX_SUBSTEP = 0.05


@inlined
def _drag(coefficient: float, area: float, speed: float) -> float:
    return 0.5 * WATER * coefficient * area * speed * abs(speed)


@kernel
def swim(fins: np.ndarray, dt: float, speeds: np.ndarray, means_out: np.ndarray) -> None:
    """Advance speeds (n, 4) under fins (n, 4): dorsal, caudal, right, left. means_out (n, 4) is what moves the fish."""
    substeps = math.ceil(dt / MAX_SUBSTEP - 1e-9)
    h = dt / substeps
    for i in range(len(fins)):
        right, left = PECTORAL * fins[i, 2], PECTORAL * fins[i, 3]
        u, v, w, r = speeds[i, 0], speeds[i, 1], speeds[i, 2], speeds[i, 3]
        sum_u, sum_v, sum_w, sum_r = 0.0, 0.0, 0.0, 0.0
        for _ in range(substeps):
            sum_r += r
            pace, aside = abs(u) / CRUISE, PECTORAL_ASIDE * (right - left)
            u += (
                h
                * (CAUDAL * fins[i, 1] - PECTORAL_BACK * (left + right) - _drag(0.5 if u > 0 else 1.0, FRONT_AREA, u))
                / MASS
            )
            v += h * (aside - _drag(2.1 * (1 + 4 * pace), SIDE_AREA, v)) / MASS
            w += h * (BUOYANCY - DORSAL * fins[i, 0] - _drag(0.7, TOP_AREA, w)) / MASS
            r += h * (PECTORAL_ARM * aside - _drag(1 + 9 * pace, SIDE_AREA, DRAG_ARM * r)) / MOMENT
            sum_u, sum_v, sum_w = sum_u + u, sum_v + v, sum_w + w
        speeds[i, 0], speeds[i, 1], speeds[i, 2], speeds[i, 3] = u, v, w, r
        means_out[i, 0], means_out[i, 1] = sum_u / substeps, sum_v / substeps
        means_out[i, 2], means_out[i, 3] = sum_w / substeps, sum_r / substeps
