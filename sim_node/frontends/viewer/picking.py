"""Which body a click means."""

from __future__ import annotations

import numpy as np

from sim_node.frontends.viewer.frame import Frame

# How far a click may miss, in radians: about ten pixels.
SLACK = 0.007


def picked(frame: Frame, eye: np.ndarray, direction: np.ndarray) -> str:
    """The name of the body that a ray in the map frame passes most nearly through, or nothing."""
    direction = direction / np.linalg.norm(direction)
    best, name = 1.0, ""
    for look in frame.appearances:
        group = look.group
        # A tall body is tried at its foot, middle and top.
        heights = look.middle + group.body.height * np.array([-0.4, 0, 0.4])
        offsets = frame.position[group.rows, None] + heights[:, None] * (0, 0, 1) - eye
        along = offsets @ direction
        reach = group.body.radius + SLACK * along.clip(0)
        misses = np.linalg.norm(offsets - along[..., None] * direction, axis=2) / reach
        misses = np.where((along > 0) & frame.shown[group.rows, None], misses, np.inf).min(axis=1)
        if misses.min() < best:
            best, name = misses.min(), group.name_of(int(misses.argmin()))
    return name
