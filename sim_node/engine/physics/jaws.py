"""Grippers as the physics knows them: two solid fingers, and a joint to what they hold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sim_node.core.model import Model, Shapes


class Grip(NamedTuple):
    holder: int  # rows of the bodies
    held: int
    pose: tuple[float, float, float]  # of what is held, in the holder's frame
    force: float  # N at which it slips


def fingers(mount: tuple[float, float, float], depth: float, width: float) -> np.ndarray:
    """(2, 4, 2) m, body frame: the anticlockwise outlines of the left and the right finger."""
    left = np.array([0, depth, depth + 0.04j * width, 0.1j * width]) + 0.5j * width
    corners = np.array([left, left.conjugate()[::-1]]) * np.exp(1j * mount[2]) + complex(*mount[:2])
    return np.stack([corners.real, corners.imag], axis=-1)


def with_fingers(model: Model, of_groups: dict[str, list[np.ndarray]]) -> Shapes:
    """The model's shapes, in which each member of these groups is made of its body and then these (4, 2) outlines."""
    plain = model.shapes
    radius, ranges, corners, parts = plain.radius.copy(), plain.corner_range.copy(), plain.corners, plain.parts.copy()
    for name, outlines in of_groups.items():
        rows = model.groups[name].rows
        if rows.start == rows.stop:
            continue
        finger_ranges = len(corners) + 4 * np.arange(len(outlines))[:, None] + [0, 4]
        reach = max(radius[rows.start], float(np.linalg.norm(outlines, axis=-1).max()))
        parts[rows] = len(radius), len(radius) + 1 + len(outlines)
        radius = np.concatenate([radius, radius[[rows.start]], np.full(len(outlines), reach)])
        ranges = np.concatenate([ranges, ranges[[rows.start]], finger_ranges], dtype=np.int32)
        corners = np.concatenate([corners, *outlines])
        # Its own row now says only how far it reaches, and that it is no disc.
        radius[rows], ranges[rows] = reach, finger_ranges[0]
    return plain._replace(radius=radius, corner_range=ranges, corners=corners, parts=parts)
