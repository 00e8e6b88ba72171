"""Places for the camera."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from sim_node.frontends.viewer.scene.focus import Focus
from sim_node.frontends.viewer.scene.static_scene import StaticScene

# Vertical, in radians. A narrow one keeps a plan nearly free of perspective.
FIELD_OF_VIEW = math.radians(28)
# From the target to the camera. Not quite straight up, where the camera would not know which way is north.
FROM_ABOVE, SLANTED, INTO_TANK = (0.0, -1e-3, 1.0), (0.3, -0.85, 0.8), (0.5, -1.0, 0.48)
# From the side, a school would not show its circle or its headings.
ONTO_SCHOOL = (0.0, -0.2, 1.0)
MARGIN = 1.06


class View(NamedTuple):
    position: np.ndarray  # (3,) m
    look_at: np.ndarray  # (3,) m


def usual_side(setting: StaticScene, slanted: bool | None = None) -> tuple[float, float, float]:
    """Ground worlds are seen from above and tanks at a slant, unless `slanted` says."""
    if setting.is_tank if slanted is None else slanted:
        return INTO_TANK if setting.is_tank else SLANTED
    return FROM_ABOVE


def whole_map(setting: StaticScene, side: tuple[float, float, float], aspect: float) -> View:
    """The nearest view from one side in which a picture of this width over height holds everything."""
    x0, y0, x1, y1 = setting.map.bounds
    corners = np.array(list(itertools.product((x0, x1), (y0, y1), (0, setting.wall_height))))
    if radius := getattr(setting.map, "radius", 0):
        angles = np.linspace(0, math.tau, 24)
        rim = radius * (1 + np.column_stack([np.cos(angles), np.sin(angles)]))
        corners = np.array([(x, y, z) for x, y in rim for z in (0, setting.wall_height)])
    back = np.array(side) / np.linalg.norm(side)
    right = np.cross((0, 0, 1), back)
    right /= np.linalg.norm(right)
    axes = np.array([right, np.cross(back, right)])
    slopes = math.tan(FIELD_OF_VIEW / 2) / MARGIN * np.array([aspect, 1])
    # Each edge of the picture is a plane through the camera, pushed in until it meets a corner.
    across, depth = corners @ axes.T, (corners @ back)[:, None]
    upper, lower = (across + slopes * depth).max(axis=0), (across - slopes * depth).min(axis=0)
    position = (upper + lower) / 2 @ axes + ((upper - lower) / (2 * slopes)).max() * back
    middle = np.array([(x0 + x1) / 2, (y0 + y1) / 2, setting.wall_height / 2 if setting.is_tank else 0])
    return View(position, position - ((position - middle) @ back) * back)


def close_up(focus: Focus, setting: StaticScene, aspect: float) -> View:
    """The nearest view from above that holds a sphere."""
    side = ONTO_SCHOOL if setting.is_tank else FROM_ABOVE
    half_angle = math.atan(math.tan(FIELD_OF_VIEW / 2) * min(aspect, 1))
    distance = MARGIN * focus.radius / math.sin(half_angle)
    return View(focus.centre + distance * np.array(side) / np.linalg.norm(side), focus.centre)


def depth_range(setting: StaticScene) -> tuple[float, float]:
    """The nearest and furthest that the camera sees, in metres."""
    size = max(setting.extent, setting.wall_height)
    return size / 200, size * 60
