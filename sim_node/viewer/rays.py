"""A sensor's reading as lines in the map frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sim_node.sensors.base import Sensor
from sim_node.sensors.lidar import Lidar
from sim_node.sensors.proximity import Proximity
from sim_node.sensors.range import Range
from sim_node.sensors.vision import Vision

MOST_RAYS = 720


class Rays(NamedTuple):
    segments: np.ndarray  # (k, 2, 3) m
    hit: np.ndarray  # (k,) whether the far end met something


def _fan(mounts: np.ndarray, reach: np.ndarray, hit: np.ndarray) -> Rays:
    """From (k, 3) x, y and angle."""
    segments = np.zeros((len(mounts), 2, 3))
    segments[:, :, :2] = mounts[:, None, :2]
    segments[:, 1, :2] += reach[:, None] * np.column_stack([np.cos(mounts[:, 2]), np.sin(mounts[:, 2])])
    return Rays(segments, hit)


def _in_body_frame(sensor: Sensor, reading: np.ndarray) -> Rays | None:
    params = sensor.params
    if isinstance(sensor, (Lidar, Range)):
        hit = (reading >= np.float32(params.range_min)) & (reading <= np.float32(params.range_max))
        hit &= (reading != np.float32(params.miss)) & (reading != np.float32(params.too_near))
        too_near = (reading == params.too_near) & (params.too_near != params.miss)
        reach = np.where(hit, reading, np.where(too_near, params.range_min, params.range_max))
        if isinstance(sensor, Range):
            return _fan(params.mounts, reach, hit)
        return _fan(np.column_stack([np.tile(params.mount[:2], (len(reach), 1)), params.angles]), reach, hit)
    if isinstance(sensor, Proximity):
        return _fan(params.layout, reading[:, 0], reading[:, 1] != 0)
    if isinstance(sensor, Vision):
        sees_fish = params.output == "neighbours"
        # LEDs are seen as directions alone.
        ends = reading[reading[:, 4] >= 0, :3] if sees_fish else 4 * sensor.group.body.radius * reading
        ends = ends[ends.any(axis=1)]
        return Rays(np.stack([0 * ends, ends], axis=1), np.full(len(ends), sees_fish))
    return None


def rays_of(sensor: Sensor, reading: np.ndarray, place: np.ndarray) -> Rays | None:
    """One robot's reading, taken at `place`: x, y, z and yaw. None for a sensor without rays."""
    if (rays := _in_body_frame(sensor, reading)) is None:
        return None
    kept = np.flatnonzero(np.isfinite(rays.segments).all(axis=(1, 2)))
    kept = kept[:: max(1, math.ceil(len(kept) / MOST_RAYS))]
    cos, sin = math.cos(place[3]), math.sin(place[3])
    turned = rays.segments[kept] @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    return Rays(turned + place[:3], rays.hit[kept])
