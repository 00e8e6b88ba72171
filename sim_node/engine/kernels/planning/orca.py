"""Optimal reciprocal collision avoidance (van den Berg and others, 2011), for one disc at a time.

Each thing nearby allows a half-plane of velocities: those whose part along a unit normal is at least some offset. A
row of `planes` (k, 3) is that normal and that offset.
"""

from __future__ import annotations

import math

import numpy as np

from sim_node.engine.kernels.jit import helper

RELAXATIONS = 6


@helper
def half_plane(x: float, y: float, radius: float, own: tuple, other: tuple, horizon: float, share: float) -> tuple:
    """For a disc at (x, y) from us, whose radius and ours add up to `radius`, if we do `share` of the avoiding."""
    distance, vx, vy = math.sqrt(x * x + y * y) + 1e-12, own[0] - other[0], own[1] - other[1]
    if distance <= radius:
        nx, ny = -x / distance, -y / distance
        return (
            nx,
            ny,
            (1 - share) * (nx * own[0] + ny * own[1])
            + share * (nx * other[0] + ny * other[1] + (radius - distance) / horizon),
        )
    # The relative velocities that collide in time are a cone, whose tip is cut off by a circle.
    wx, wy = vx - x / horizon, vy - y / horizon
    length = math.sqrt(wx * wx + wy * wy) + 1e-12
    if -(wx * x + wy * y) > radius * length:
        nx, ny, short = wx / length, wy / length, radius / horizon - length
    else:
        side, sin = 1.0 if x * wy - y * wx > 0 else -1.0, radius / distance
        cos = math.sqrt(1 - sin * sin)
        nx, ny = (-sin * x - side * cos * y) / distance, (side * cos * x - sin * y) / distance
        short = -(nx * vx + ny * vy)
    return nx, ny, nx * own[0] + ny * own[1] + share * short


@helper
def _nearest_allowed(planes: np.ndarray, hard: int, slack: float, speed: float, wanted: tuple) -> tuple:
    """Whether any velocity up to `speed` is allowed, and the nearest to the wanted one.

    All but the first `hard` planes give `slack`.
    """
    x, y = wanted
    for k in range(len(planes)):
        nx, ny, offset = planes[k, 0], planes[k, 1], planes[k, 2] - (slack if k >= hard else 0.0)
        if nx * x + ny * y >= offset:
            continue
        if offset > speed:
            return False, x, y
        # The answer now lies on this plane's edge, within the stretch that the earlier ones leave of it.
        high = math.sqrt(max(speed * speed - offset * offset, 0.0))
        low = -high
        for j in range(k):
            gain = planes[j, 1] * nx - planes[j, 0] * ny
            needed = planes[j, 2] - (slack if j >= hard else 0.0) - offset * (planes[j, 0] * nx + planes[j, 1] * ny)
            if abs(gain) > 1e-9:
                low, high = (max(low, needed / gain), high) if gain > 0 else (low, min(high, needed / gain))
            if low > high or (abs(gain) <= 1e-9 < needed):
                return False, x, y
        along = min(max(wanted[1] * nx - wanted[0] * ny, low), high)
        x, y = offset * nx - along * ny, offset * ny + along * nx
    return True, x, y


@helper
def choose_velocity(planes: np.ndarray, hard: int, speed: float, wanted: tuple) -> tuple[float, float]:
    """If no velocity is allowed, all but the first `hard` planes are eased as little as will do."""
    is_allowed, x, y = _nearest_allowed(planes, hard, 0.0, speed, wanted)
    if is_allowed:
        return x, y
    x, y, low, high = 0.0, 0.0, 0.0, speed
    for _ in range(RELAXATIONS):
        is_allowed, found_x, found_y = _nearest_allowed(planes, hard, (low + high) / 2, speed, wanted)
        x, y = (found_x, found_y) if is_allowed else (x, y)
        low, high = (low, (low + high) / 2) if is_allowed else ((low + high) / 2, high)
    return x, y
