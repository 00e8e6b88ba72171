"""Which body a click means."""

from __future__ import annotations

import numpy as np
import shapely

from sim_node.core.model import Body
from sim_node.frontends.viewer.frame import Frame

# How far a click may miss, in radians: about ten pixels.
SLACK = 0.007


def picked(frame: Frame, eye: np.ndarray, direction: np.ndarray, slack: float = SLACK) -> str:
    """The name of the first body that a ray in the map frame meets, or else of the one that it misses least."""
    direction = direction / np.linalg.norm(direction)
    found = []
    for look in frame.appearances:
        group, body = look.group, look.group.body
        middles = frame.position[group.rows] + (0, 0, look.middle)
        along = (middles - eye) @ direction
        gaps = np.linalg.norm(middles - eye - along[:, None] * direction, axis=1)
        bound = body.radius if frame.setting.is_tank else np.hypot(body.radius, body.height / 2)
        is_near = (along > 0) & (gaps < bound + slack * along) & frame.shown[group.rows]
        for index in np.flatnonzero(is_near).tolist():
            if frame.setting.is_tank:
                # Fish swim over one another, so it is the nearest to the ray that is meant.
                found.append((gaps[index] / along[index], along[index], group.name_of(index)))
                continue
            ends = along[index] + np.array([-2, 2]) * bound
            gap, depth = _gap(body, frame.yaw[group.rows.start + index], eye - middles[index], direction, ends)
            if gap <= slack * along[index]:
                found.append((gap / along[index], depth, group.name_of(index)))
    return min(found)[2] if found else ""


def _gap(body: Body, yaw: float, eye: np.ndarray, direction: np.ndarray, ends: np.ndarray) -> tuple[float, float]:
    """Metres between a body's outline and the part of a ray that is level with it, and from the eye to the body.

    `eye` is (3,) m from the body's middle, and `ends` (2,) m along the ray, beyond which it is not near the body.
    """
    if abs(direction[2]) > 1e-9:
        ends = np.sort((np.array([-0.5, 0.5]) * body.height - eye[2]) / direction[2]).clip(*ends)
    level = (eye[:2] + ends[:, None] * direction[:2]) @ [1, 1j] * np.exp(-1j * yaw)
    points, outline = np.column_stack([level.real, level.imag]), shapely.Polygon(body.outline())
    part = shapely.multipoints(points).convex_hull
    # A slanted ray may enter through a side, further on than where it comes level with the top.
    lead = np.linalg.norm(shapely.get_coordinates(part & outline) - points[0], axis=1)
    further = lead.min() / max(np.hypot(*direction[:2]), 1e-9) if len(lead) else 0.0
    return float(part.distance(outline)), float(ends[0] + further)
