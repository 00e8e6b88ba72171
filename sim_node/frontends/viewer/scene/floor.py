"""The floor's picture: its images, what is unmapped, and soft shade at the foot of walls."""

from __future__ import annotations

import cv2
import numpy as np

from sim_node.frontends.viewer.scene import palette
from sim_node.frontends.viewer.scene.static_scene import StaticScene, pixel_centres
from sim_node.maps.base import UNKNOWN
from sim_node.maps.floor import WHITE
from sim_node.maps.grid_map import GridMap

# OpenCV takes coordinates in sixteenths of a pixel.
SHIFT = 4


def _fixed_point(setting: StaticScene, shape: tuple[int, ...], points: np.ndarray) -> np.ndarray:
    x0, y0, x1, y1 = setting.map.bounds
    pixels = (points - (x0, y1)) * (shape[1] / (x1 - x0), shape[0] / (y0 - y1)) - 0.5
    return np.rint(pixels * 2**SHIFT).astype(np.int32)


def _covered(setting: StaticScene, shape: tuple[int, ...], trapezia: np.ndarray) -> np.ndarray:
    mask = np.zeros(shape[:2], np.uint8)
    for corners in _fixed_point(setting, shape, trapezia):
        cv2.fillConvexPoly(mask, corners, (255,), cv2.LINE_8, SHIFT)
    return mask


def floor_image(setting: StaticScene, solid: np.ndarray) -> np.ndarray:
    """(rows, columns, 3 or 4), top row first. `solid` is (n, 4, 2): what the walls cover."""
    centres = pixel_centres(setting.map)
    image = np.full((*centres.shape[:2], 3), palette.TANK_FLOOR if setting.is_tank else palette.FLOOR, np.uint8)
    if isinstance(setting.map, GridMap) and (setting.map.explored.cells == UNKNOWN).any():
        grid = setting.map.explored
        cells = grid.to_cells(centres.reshape(-1, 2)).astype(np.int64)
        column, row = cells.clip(0, np.array(grid.cells.shape[::-1]) - 1).T
        image.reshape(-1, 3)[grid.cells[row, column] == UNKNOWN] = palette.UNMAPPED
    for name in ("background", "sensed", "foreground"):
        if (layer := setting.layers.get(name)) is not None:
            np.copyto(image, layer, where=layer.min(axis=2, keepdims=True) < WHITE)
    if setting.is_tank:
        return np.dstack([image, 255 - _covered(setting, image.shape, solid)])
    # Else the floor would glint through the hairline cracks between the pieces of a wall's top.
    image[cv2.erode(_covered(setting, image.shape, solid), np.ones((5, 5), np.uint8)) > 0] = palette.WALL
    # Shade is smooth, so it is worked out small.
    small = np.zeros([max(2, side // 4) for side in image.shape[:2]], np.uint8)
    segments = _fixed_point(setting, small.shape, setting.map.walls.segments.reshape(-1, 2, 2))
    cv2.polylines(small, list(segments), False, (255,), 2, cv2.LINE_AA, SHIFT)
    reach = np.clip(0.3 * setting.wall_height * max(small.shape) / setting.extent, 1, 4)
    shade = cv2.resize(cv2.GaussianBlur(small, (0, 0), reach), image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return (image * (1 - shade[:, :, None] * np.float32(0.22 / 255))).astype(np.uint8)


def wall_top_image(setting: StaticScene, solid: np.ndarray) -> np.ndarray | None:
    """(rows, columns, 4) the part of the foreground that lies on walls, if there is a foreground."""
    if (layer := setting.layers.get("foreground")) is None:
        return None
    return np.dstack([layer, _covered(setting, layer.shape, solid) * (layer.min(axis=2) < WHITE)])
