"""The bodies at one instant, ready for rays."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from sim_node.core.model import Shapes
from sim_node.core.workers import Workers
from sim_node.kernels.grid import Grid, fill_grid, new_grid
from sim_node.kernels.rays import Fan, cast_fans, new_scratch
from sim_node.kernels.walls import Walls


class Scene:
    def __init__(self, shapes: Shapes, walls: Walls, pose: np.ndarray, workers: Workers) -> None:
        self._shapes, self._walls, self._pose, self._workers = shapes, walls, pose, workers

    @cached_property
    def _grid(self) -> Grid:
        grid = new_grid(len(self._pose))
        fill_grid(grid, self._pose, self._shapes.radius)
        return grid

    def cast(self, fan: Fan, mounts: np.ndarray, rows: slice, ranges_out: np.ndarray) -> None:
        """Fill ranges_out (robots, mounts, beams) float32 for the bodies in `rows`; see `cast_fans`."""
        scene = (self._walls, self._shapes, self._pose, self._grid)

        def cast_slots(first: int, end: int) -> None:
            cast_fans(fan, mounts, *scene, first, end, rows.start, new_scratch(fan), ranges_out)

        self._workers.split(cast_slots, len(self._pose), ranges_out.size)
