"""The bodies at one instant, ready for rays."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from sim_node.core.model import Model, Shapes
from sim_node.core.workers import Workers
from sim_node.engine.kernels.grid import Grid, fill_grid, new_grid
from sim_node.engine.kernels.neighbours import list_neighbours
from sim_node.engine.kernels.rays import Fan, cast_fans, new_scratch
from sim_node.engine.kernels.walls import Walls
from sim_node.engine.kernels.worlds import cast_fans_in_worlds, new_gathered


class Scene:
    def __init__(self, model: Model, shapes: Shapes, walls: Walls, pose: np.ndarray, workers: Workers) -> None:
        self._model = model
        self.shapes, self.walls, self.pose, self._workers = shapes, walls, pose, workers

    @cached_property
    def grid(self) -> Grid:
        grid = new_grid(len(self.pose))
        fill_grid(grid, self.pose, self.shapes.radius)
        return grid

    def cast(self, fan: Fan, mounts: np.ndarray, rows: slice, ranges_out: np.ndarray) -> None:
        """Fill ranges_out (robots, mounts, beams) float32 for the bodies in `rows`; see `cast_fans`."""
        if self._model.worlds > 1:
            self._cast_in_worlds(fan, mounts, rows, ranges_out)
            return
        scene = (self.walls, self.shapes, self.pose, self.grid)

        def cast_slots(first: int, end: int) -> None:
            cast_fans(fan, mounts, *scene, first, end, rows.start, new_scratch(fan), ranges_out)

        self._workers.split(cast_slots, len(self.pose), ranges_out.size)

    def _cast_in_worlds(self, fan: Fan, mounts: np.ndarray, rows: slice, ranges_out: np.ndarray) -> None:
        world_rows, shapes = self._model.world_rows, self._model.one_world.solid_shapes
        worlds, bodies = world_rows.shape
        out = ranges_out.reshape(worlds, len(ranges_out) // worlds, *ranges_out.shape[1:])

        def cast_worlds(first: int, end: int) -> None:
            scene = (self.walls, shapes, world_rows[first:end], self.pose, rows.start // worlds)
            cast_fans_in_worlds(fan, mounts, *scene, new_gathered(bodies), new_scratch(fan), out[first:end])

        self._workers.split(cast_worlds, worlds, ranges_out.size)

    def near(self, rows: slice, reach: float) -> np.ndarray:
        """(p, 2) each body in `rows` with each solid body whose centre is within `reach` of its own, by rising row."""
        pairs = np.empty((4 * (rows.stop - rows.start) + 16, 2), np.int64)
        while (found := list_neighbours(self.grid, self.pose, rows.start, rows.stop, reach, pairs)) > len(pairs):
            pairs = np.empty((found, 2), np.int64)
        return pairs[:found]
