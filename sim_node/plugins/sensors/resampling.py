"""Fits a real lidar's scan to the layout that a controller was written for."""

from __future__ import annotations

import math

import numpy as np

from sim_node.plugins.imperfections.range_noise import apply_limits
from sim_node.plugins.info import Rays

MAX_POINTS_BETWEEN = 64


def resample(ranges: np.ndarray, angles: np.ndarray, range_min: float, range_max: float, lidar: Rays) -> np.ndarray:
    """Ranges (m,) at angles (m,) in the body frame, as the (beams,) that `lidar` would read.

    A beam takes the least of the readings nearest to it, so that thinning a scan loses no obstacle.
    Directions that the real lidar does not cover, and NaN and zero, which drivers send for no return, are misses.
    """
    clean = _cleaned(ranges, range_min, min(range_max, lidar.range_max))
    fitted = np.full(lidar.beams, np.inf, np.float32)
    if len(clean):
        spacing = abs(angles[1] - angles[0]) if len(angles) > 1 else 0.0
        nearest, apart = _nearest(angles, lidar.angles)
        covered = apart <= 1.01 * spacing / 2 + 1e-6
        fitted[covered] = clean[nearest[covered]]
        nearest, apart = _nearest(lidar.angles, angles)
        wanted = apart <= lidar.increment / 2
        np.minimum.at(fitted, nearest[wanted], clean[wanted])
    return _as_reported(fitted, lidar)


def reproject(
    ranges: np.ndarray, angles: np.ndarray, range_min: float, range_max: float, lidar: Rays, origin: complex
) -> np.ndarray:
    """As `resample`, for a real lidar that stands elsewhere: at `origin`, x + iy in the body frame.

    A beam ends where it enters what the real lidar could not see, as behind a corner, since that may not be free.
    """
    clean = _cleaned(ranges, range_min, range_max).astype(np.float64)
    is_hit, is_too_near = np.isfinite(clean), clean == 0
    # What is too near for the real lidar is no further away than its least range.
    distances = np.where(is_hit, np.where(is_too_near, range_min, clean), 0)
    points = origin - complex(*lidar.mounts[0][:2]) + distances * np.exp(1j * angles)
    spacing, following = abs(angles[1] - angles[0]) if len(angles) > 1 else 0.0, np.roll(points, -1)
    is_surface = is_hit & np.roll(is_hit, -1) & (np.cos(np.roll(angles, -1) - angles) >= math.cos(1.5 * spacing))
    # Seen from elsewhere, neighbouring points may lie several beams apart, and the surface between them is no gap.
    starts, ends = points[is_surface], following[is_surface]
    widest = np.abs(np.angle(ends * starts.conj())).max(initial=0) / lidar.increment
    shares = np.linspace(0, 1, min(math.ceil(widest) + 2, MAX_POINTS_BETWEEN))
    seen = np.concatenate([points[is_hit], (starts[:, None] + (ends - starts)[:, None] * shares).ravel()])
    reached = np.abs(seen)
    reached[: is_hit.sum()] *= ~is_too_near[is_hit]
    nearest, apart = _nearest(lidar.angles, np.angle(seen))
    wanted = (apart <= lidar.increment / 2) & (reached <= lidar.range_max)
    fitted = np.full(lidar.beams, np.inf, np.float32)
    np.minimum.at(fitted, nearest[wanted], reached[wanted].astype(np.float32))
    return _as_reported(fitted, lidar)


def _cleaned(ranges: np.ndarray, range_min: float, range_max: float) -> np.ndarray:
    """With inf for a miss, and 0 for what is too near."""
    with np.errstate(invalid="ignore"):
        missed = np.isnan(ranges) | (ranges == 0) | (ranges > range_max)
        return np.where(missed, np.inf, np.where(ranges < range_min, 0, ranges)).astype(np.float32)


def _as_reported(fitted: np.ndarray, lidar: Rays) -> np.ndarray:
    too_near = fitted == 0
    apply_limits(np.atleast_2d(fitted), lidar)
    fitted[too_near] = lidar.too_near
    fitted[list(lidar.blind)] = 0
    return fitted


def _nearest(known: np.ndarray, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each asked angle, the index of the nearest known one round the circle, and how far that is."""
    order = np.argsort(known % math.tau)
    after = np.searchsorted(known[order] % math.tau, asked % math.tau)
    candidates = order[np.stack([after - 1, after]) % len(known)]
    apart = np.abs((known[candidates] - asked + math.pi) % math.tau - math.pi)
    return np.where(apart[0] <= apart[1], *candidates), apart.min(axis=0)
