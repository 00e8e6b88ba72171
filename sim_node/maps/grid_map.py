"""A map made of cells, whose walls are the exact edges of the occupied ones."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.maps.base import FREE, OCCUPIED, UNKNOWN, Map, Occupancy


class GridMap(Map):
    def __init__(self, name: str, occupancy: Occupancy, unknown_is_solid: bool = False) -> None:
        self.name = name
        self._occupancy = occupancy
        self._open = occupancy.cells != OCCUPIED
        if unknown_is_solid:
            self._open &= occupancy.cells != UNKNOWN
        if not self._open.any():
            raise InputError(f"{name}: is all wall. Draw free space in white, or check `negate`.")
        if self._open.size > limits.WALL_SEGMENTS // 4 and _corners(self._open) > limits.WALL_SEGMENTS:
            problem = f"its walls have more than {limits.WALL_SEGMENTS:,} straight edges"
            raise InputError(f"{name}: {problem}. Remove speckles and dithering, or scale it down.")
        self._candidates: dict[float, np.ndarray] = {}

    @property
    def occupancy(self) -> Occupancy:
        return self._occupancy

    def trace(self) -> np.ndarray:
        padded = np.pad(self._open, 1)
        below, above = padded[:-1, 1:-1], padded[1:, 1:-1]
        left, right = padded[1:-1, :-1].T, padded[1:-1, 1:].T
        # Each run is line, start, end; the columns picked from it are ax, ay, bx, by.
        corners = np.concatenate(
            [
                _runs(above & ~below)[:, [1, 0, 2, 0]],
                _runs(below & ~above)[:, [2, 0, 1, 0]],
                _runs(left & ~right)[:, [0, 1, 0, 2]],
                _runs(right & ~left)[:, [0, 2, 0, 1]],
            ]
        )
        return self._occupancy.to_map(corners.reshape(-1, 2)).reshape(-1, 4)

    def is_open(self, points: np.ndarray) -> np.ndarray:
        cells = np.floor(self._occupancy.to_cells(points))
        on_map = ((cells >= 0) & (cells < self._open.shape[::-1])).all(axis=1)
        column, row = np.where(on_map[:, None], cells, 0).astype(np.int64).T
        return on_map & self._open[row, column]

    @cached_property
    def _region(self) -> np.ndarray:
        known_free = self._occupancy.cells == FREE
        # Lines drawn on a transparent sheet leave no cell that is known to be free.
        usable = known_free if known_free.any() else self._open
        _, labels, statistics, _ = cv2.connectedComponentsWithStats(usable.astype(np.uint8), connectivity=4)
        return labels == 1 + np.argmax(statistics[1:, cv2.CC_STAT_AREA])

    @cached_property
    def free_area(self) -> float:
        return float(self._region.sum()) * self._occupancy.resolution**2

    def sample(self, rng: np.random.Generator, count: int, clearance: float) -> np.ndarray:
        if clearance not in self._candidates:
            inside = np.pad(self._region, 1).astype(np.uint8)
            distance = cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
            # No point of a cell is further from the edge than its centre is from the next centre outside.
            roomy = self._region & (distance >= clearance / self._occupancy.resolution)
            self._candidates[clearance] = np.flatnonzero(roomy).astype(np.uint32)
        candidates = self._candidates[clearance]
        if not len(candidates):
            return np.empty((0, 2))
        row, column = np.divmod(rng.choice(candidates, count), self._open.shape[1])
        return self._occupancy.to_map(np.column_stack([column, row]) + rng.random((count, 2)))


def _corners(is_open: np.ndarray) -> int:
    """How many wall segments there will be: one starts at each corner."""
    padded, count = np.pad(is_open, 1).view(np.int8), 0
    for row in range(0, len(is_open) + 1, 256):
        count += int(np.abs(np.diff(np.diff(padded[row : row + 257], axis=0), axis=1)).sum())
    return count


def _runs(edges: np.ndarray) -> np.ndarray:
    """(runs, 3) line, start and end of each unbroken run along the lines of a boolean array."""
    padded = np.pad(edges, ((0, 0), (1, 1)))
    line, place = np.nonzero(padded[:, 1:] != padded[:, :-1])
    return np.column_stack([line[::2], place[::2], place[1::2]])
