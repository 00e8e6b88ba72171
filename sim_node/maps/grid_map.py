"""A map made of cells, whose walls are the exact edges of the occupied ones."""

from __future__ import annotations

import dataclasses
from functools import cached_property

import numpy as np

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.maps.base import FREE, OCCUPIED, UNKNOWN, Map, Occupancy
from sim_node.maps.grid_regions import GridRegion, choose_start_region, find_indoors, region_around
from sim_node.maps.regions import GIVEN, StartRegion, inside_error


class GridMap(Map):
    def __init__(
        self,
        name: str,
        occupancy: Occupancy,
        unknown_is_solid: bool = False,
        *,
        unexplored: np.ndarray | None = None,
        inside: tuple[float, float] | None = None,
        is_drawn: bool = False,
    ) -> None:
        """`unexplored` is (rows, columns) booleans: free cells that are really unknown. `inside` is x and y in m.

        A map `is_drawn` unless it is one that a user's map server may publish too.
        """
        self.name, self.unknown_is_solid, self._is_drawn = name, unknown_is_solid, is_drawn
        self._occupancy = self._explored = occupancy
        self._inside_cell = None if inside is None else _cell_at(occupancy, inside)
        # A start on the grey says that it is floor after all.
        if unexplored is not None and (unknown_is_solid or not (self._inside_cell and unexplored[self._inside_cell])):
            self._explored = dataclasses.replace(occupancy, cells=occupancy.cells.copy())
            np.copyto(self._explored.cells, UNKNOWN, where=unexplored)
        self._open = occupancy.cells != OCCUPIED
        if unknown_is_solid:
            self._open &= self._explored.cells != UNKNOWN
        if not self._open.any():
            raise InputError(f"{name}: is all wall. Draw free space in white, or check `negate`.")
        if self._open.size > limits.WALL_SEGMENTS // 4 and _corners(self._open) > limits.WALL_SEGMENTS:
            problem = f"its walls have more than {limits.WALL_SEGMENTS:,} straight edges"
            raise InputError(f"{name}: {problem}. Remove speckles and dithering, or scale it down.")
        self._candidates: dict[float, np.ndarray] = {}
        if inside is not None:
            self._check_inside(inside)

    def _check_inside(self, inside: tuple[float, float]) -> None:
        if self._inside_cell is None:
            problem = "is beyond the edge of"
        elif self._occupancy.cells[self._inside_cell] == OCCUPIED:
            problem = "is in a wall of"
        elif not self._floor()[self._inside_cell]:
            problem = "is on a cell that is not known to be free in"
        else:
            return
        raise inside_error(self.name, inside, problem, choose_start_region(self._explored, self._floor()))

    @cached_property
    def occupancy(self) -> Occupancy:
        return self._occupancy.hollowed() if self._is_drawn else self._occupancy

    @property
    def explored(self) -> Occupancy:
        return self._explored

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

    def _floor(self) -> np.ndarray:
        """(rows, columns) booleans: the cells that a start region may be made of."""
        known_free = self._explored.cells == FREE
        # Lines drawn on a transparent sheet leave no cell that is known to be free.
        return known_free if known_free.any() else self._open

    @cached_property
    def start_region(self) -> StartRegion:
        if self._inside_cell is None:
            return choose_start_region(self._explored, self._floor())
        row, column = self._inside_cell
        indoors = find_indoors(self._explored, self._floor())
        if indoors and indoors.contains(self._explored.to_map(np.array([[column, row]]) + 0.5))[0]:
            return StartRegion(indoors, GIVEN)
        return StartRegion(region_around(self._explored, self._floor(), column, row), GIVEN)

    def _sample(self, rng: np.random.Generator, count: int, clearance: float) -> np.ndarray:
        if clearance not in self._candidates:
            region = self.start_region.region
            assert isinstance(region, GridRegion)
            self._candidates[clearance] = region.cells_with_clearance(clearance)
        if not len(candidates := self._candidates[clearance]):
            return np.empty((0, 2))
        row, column = np.divmod(rng.choice(candidates, count), self._open.shape[1])
        return self._occupancy.to_map(np.column_stack([column, row]) + rng.random((count, 2)))


def _cell_at(grid: Occupancy, point: tuple[float, float]) -> tuple[int, int] | None:
    """Row and column, or None off the map."""
    column, row = np.floor(grid.to_cells(np.array([point]))[0]).astype(np.int64).tolist()
    return (row, column) if 0 <= row < grid.cells.shape[0] and 0 <= column < grid.cells.shape[1] else None


def _corners(is_open: np.ndarray) -> int:
    """How many wall segments there will be: one starts at each corner."""
    padded, count = np.pad(is_open, 1).view(np.int8), 0
    for row in range(0, len(is_open) + 1, 256):
        count += int(np.abs(np.diff(np.diff(padded[row : row + 257], axis=0), axis=1)).sum())
    return count


def _runs(edges: np.ndarray) -> np.ndarray:
    """(runs, 3) line, start and end of each unbroken run along the lines of a boolean array."""
    padded = np.pad(edges, ((0, 0), (1, 1)))
    # Several times faster than nonzero in two dimensions.
    line, place = np.divmod(np.flatnonzero(padded[:, 1:] != padded[:, :-1]), edges.shape[1] + 1)
    return np.column_stack([line[::2], place[::2], place[1::2]])
