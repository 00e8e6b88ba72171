"""A sensor's reading as lines in the map frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sim_node.core.transforms import moved
from sim_node.plugins.info import SensorInfo, sensor_frames

MAX_RAYS = 720


class RayLines(NamedTuple):
    segments: np.ndarray  # (k, 2, 3) m
    hit: np.ndarray  # (k,) whether the far end met something


def _in_body_frame(info: SensorInfo, reading: np.ndarray, radius: float) -> RayLines | None:
    if info.rays:
        distances, hit = info.rays.decode(info.distances(reading))
        return RayLines(np.pad(info.rays.segments(distances, (0, 0, 0)), ((0, 0), (0, 0), (0, 1))), hit)
    if info.projection and info.kind in ("depth_image", "point_cloud"):
        mount = next(iter(sensor_frames("", info).values()))
        every = tuple(slice(side // 60, None, side // 30 + 1) for side in reading.shape)
        ends = moved(mount, info.points(reading[every], info.projection.directions()[every]).reshape(-1, 3))
        return RayLines(np.stack([0 * ends + mount[:3, 3], ends], axis=1), np.ones(len(ends), np.bool_))
    if info.kind in ("points", "directions"):
        ends = np.column_stack([info.column(reading, axis).ravel() for axis in "xyz"])
        ends = ends[ends.any(axis=1)] * (1 if info.kind == "points" else 4 * radius)
        return RayLines(np.stack([0 * ends, ends], axis=1), np.full(len(ends), info.kind == "points"))
    return None


def rays_of(info: SensorInfo, reading: np.ndarray, place: np.ndarray, radius: float) -> RayLines | None:
    """The reading of a robot of this radius, taken at `place`: x, y, z and yaw. None for a sensor without rays."""
    if (rays := _in_body_frame(info, reading, radius)) is None:
        return None
    kept = np.flatnonzero(np.isfinite(rays.segments).all(axis=(1, 2)))
    kept = kept[:: max(1, math.ceil(len(kept) / MAX_RAYS))]
    cos, sin = math.cos(place[3]), math.sin(place[3])
    turned = rays.segments[kept] @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    return RayLines(turned + place[:3], rays.hit[kept])
