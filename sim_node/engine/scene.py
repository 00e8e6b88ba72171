"""The bodies at one instant, ready for rays."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from sim_node.core.model import Model, Shapes
from sim_node.core.workers import Workers
from sim_node.engine.kernels.geometry.grid import Grid, fill_grid, new_grid
from sim_node.engine.kernels.geometry.neighbours import list_neighbours
from sim_node.engine.kernels.rays.cache import RayCache
from sim_node.engine.kernels.rays.fan import Fan
from sim_node.engine.kernels.rays.many_worlds import cast_fans_in_worlds, new_gathered
from sim_node.engine.kernels.rays.planar import cast_fans


class Scene:
    def __init__(self, model: Model, shapes: Shapes, cache: RayCache, pose: np.ndarray, workers: Workers) -> None:
        self._model, self._cache = model, cache
        self.shapes, self.walls, self.pose, self._workers = shapes, cache.walls, pose, workers

    @cached_property
    def grid(self) -> Grid:
        grid = new_grid(len(self.pose))
        fill_grid(grid, self.pose, self.shapes.radius)
        return grid

    @cached_property
    def body_states(self) -> np.ndarray:
        """(n, 6) as `Figures.states`, on the ground and without colours."""
        bottom = self._model.per_body("bottom")
        return np.column_stack([self.pose, bottom, 0 * bottom, np.isfinite(self.shapes.radius)])

    def cast(self, fan: Fan, mounts: np.ndarray, rows: slice, ranges_out: np.ndarray) -> None:
        """Fill ranges_out (robots, mounts, beams) float32 for the bodies in `rows`; see `cast_fans`."""
        assert mounts.flags.c_contiguous and ranges_out.flags.c_contiguous
        if self._model.worlds > 1:
            self._cast_in_worlds(fan, mounts, rows, ranges_out)
            return
        scene = (self.shapes, self.pose, self.grid)

        def cast_slots(first: int, end: int) -> None:
            sets, scratch = self._cache.for_thread(fan.reach, fan.beams, len(self.pose))
            cast_fans(fan, mounts, self.walls, sets, *scene, scratch, rows.start, ranges_out, first, end)

        self._workers.split(cast_slots, len(self.pose), ranges_out.size)

    def _cast_in_worlds(self, fan: Fan, mounts: np.ndarray, rows: slice, ranges_out: np.ndarray) -> None:
        world_rows, shapes = self._model.world_rows, self._model.one_world.solid_shapes
        worlds, bodies = world_rows.shape
        out = ranges_out.reshape(worlds, len(ranges_out) // worlds, *ranges_out.shape[1:])

        def cast_worlds(first: int, end: int) -> None:
            sets, scratch = self._cache.for_thread(fan.reach, fan.beams, bodies)
            scene = (self.walls, sets, shapes, world_rows[first:end], self.pose, rows.start // worlds)
            cast_fans_in_worlds(fan, mounts, *scene, new_gathered(bodies), scratch, out[first:end])

        self._workers.split(cast_worlds, worlds, ranges_out.size)

    def near(self, rows: slice, reach: float) -> np.ndarray:
        """(p, 2) each body in `rows` with each solid body whose centre is within `reach` of its own, by rising row."""
        pairs = np.empty((4 * (rows.stop - rows.start) + 16, 2), np.int64)
        while (found := list_neighbours(self.grid, self.pose, rows.start, rows.stop, reach, pairs)) > len(pairs):
            pairs = np.empty((found, 2), np.int64)
        return pairs[:found]
