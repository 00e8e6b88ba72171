"""Fits a real lidar's scan to the layout that a controller was written for."""

from __future__ import annotations

import math

import numpy as np

from sim_node.plugins.info import Rays
from sim_node.plugins.sensors.ranging import apply_limits


def resample(ranges: np.ndarray, angles: np.ndarray, range_min: float, range_max: float, lidar: Rays) -> np.ndarray:
    """Ranges (m,) at angles (m,) in the body frame, as the (beams,) that `lidar` would read.

    A beam takes the least of the readings nearest to it, so that thinning a scan loses no obstacle.
    Directions that the real lidar does not cover, and NaN and zero, which drivers send for no return, are misses.
    """
    with np.errstate(invalid="ignore"):
        missed = np.isnan(ranges) | (ranges == 0) | (ranges > min(range_max, lidar.range_max))
        clean = np.where(missed, np.inf, np.where(ranges < range_min, 0, ranges)).astype(np.float32)
    fitted = np.full(lidar.beams, np.inf, np.float32)
    if len(clean):
        spacing = abs(angles[1] - angles[0]) if len(angles) > 1 else 0.0
        nearest, apart = _nearest(angles, lidar.angles)
        covered = apart <= 1.01 * spacing / 2 + 1e-6
        fitted[covered] = clean[nearest[covered]]
        nearest, apart = _nearest(lidar.angles, angles)
        wanted = apart <= lidar.increment / 2
        np.minimum.at(fitted, nearest[wanted], clean[wanted])
    too_near = fitted == 0
    apply_limits(np.atleast_2d(fitted), lidar)
    fitted[too_near] = lidar.too_near
    return fitted


def _nearest(known: np.ndarray, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each asked angle, the index of the nearest known one round the circle, and how far that is."""
    order = np.argsort(known % math.tau)
    after = np.searchsorted(known[order] % math.tau, asked % math.tau)
    candidates = order[np.stack([after - 1, after]) % len(known)]
    apart = np.abs((known[candidates] - asked + math.pi) % math.tau - math.pi)
    return np.where(apart[0] <= apart[1], *candidates), apart.min(axis=0)
