"""Where a disc can go between the walls, and how far it is. Bodies are left out, since they come and go."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from sim_node.engine.kernels.geometry.neighbours import clearances
from sim_node.engine.kernels.geometry.walls import Walls
from sim_node.engine.kernels.planning.geodesic import sweep_distances

CELLS_PER_RADIUS, MAX_CELLS = 4, 2_000_000


class FreeSpace:
    def __init__(self, walls: Walls, radius: float) -> None:
        (x0, y0, x1, y1), self._walls = walls.boxes[0].tolist(), walls
        self._cell = max(
            radius / CELLS_PER_RADIUS, math.sqrt((x1 - x0) * (y1 - y0) / MAX_CELLS), max(x1 - x0, y1 - y0) / 20_000
        )
        # No less, or two neighbouring cells could be free on either side of a wall.
        self._radius = max(radius, 0.51 * self._cell)
        self._corner = complex(x0, y0)
        self._shape = int((y1 - y0) / self._cell) + 2, int((x1 - x0) / self._cell) + 2

    def _is_free(self, points: np.ndarray) -> np.ndarray:
        found = np.empty(points.size)
        clearances(self._walls, np.column_stack([points.real.ravel(), points.imag.ravel()]), self._radius, found)
        return found.reshape(points.shape) >= self._radius

    @cached_property
    def _centres(self) -> np.ndarray:
        return self._corner + self._cell * (np.arange(self._shape[1]) + 1j * np.arange(self._shape[0])[:, None])

    @cached_property
    def _free(self) -> np.ndarray:
        return self._is_free(self._centres)

    @cached_property
    def _regions(self) -> np.ndarray:
        """Cells near a wall take the region beside them, which is never that on the wall's other side."""
        regions = cv2.connectedComponents(self._free.astype(np.uint8), connectivity=4)[1].astype(np.float32)
        width = 2 * int(self._radius / self._cell) + 1
        beside = cv2.dilate(regions, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width)))
        return np.where(self._free, regions, beside).astype(np.int32)

    def region_of(self, points: Any) -> np.ndarray:
        """For points x + iy in the map frame: equal if the disc can pass between them, and 0 if it is nowhere near."""
        cells = (np.asarray(points) - self._corner) / self._cell
        rows, columns = (
            np.rint(each).astype(int).clip(0, size - 1) for each, size in zip((cells.imag, cells.real), self._shape)
        )
        return self._regions[rows, columns]

    def region_at(self, point: complex) -> int:
        """`region_of` for one point, in a tenth of the time."""
        cell, (rows, columns) = (point - self._corner) / self._cell, self._shape
        return self._regions.item(min(max(round(cell.imag), 0), rows - 1), min(max(round(cell.real), 0), columns - 1))

    def places_in(self, region: int) -> np.ndarray:
        """(m,) x + iy where the disc fits."""
        return self._centres[self._free & (self._regions == region)]

    def distance(self, start: complex, goal: complex, tolerance: float) -> float:
        """Metres on the shortest way to within `tolerance` of a goal, to about 2%; inf if the grid shows none."""
        straight = abs(goal - start) - tolerance
        if straight <= 0:
            return 0.0
        steps = np.linspace(0, straight, int(straight / self._cell) + 2)
        if self._is_free(start + (goal - start) / abs(goal - start) * steps).all():
            return straight
        away = np.abs(self._centres - start)
        distances = np.where(self._free & (away <= 1.9 * self._radius), away / self._cell, np.inf)
        sweep_distances(self._free, distances)
        short_by = np.abs(self._centres - goal) - tolerance
        return float((distances * self._cell + short_by)[short_by <= self._cell].clip(straight).min(initial=np.inf))
