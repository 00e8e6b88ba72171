"""The map as a navigating robot knows it: the walls, and the bodies that never move."""

from __future__ import annotations

import math
import weakref
from functools import cached_property

import cv2
import numpy as np
import shapely

from sim_node.core.model import OBJECT
from sim_node.engine.kernels.geometry.neighbours import clearances
from sim_node.engine.kernels.geometry.walls import Walls, build_walls
from sim_node.engine.kernels.planning.a_star import THINNEST, Costmap
from sim_node.engine.world import World
from sim_node.maps.base import Map, Occupancy
from sim_node.maps.prisms import outlines_of

CELLS_PER_RADIUS, MAX_CELLS = 1.5, 4_000_000
# m that a path leaves at least, and likes to leave, between a robot and a wall.
LEAST_ROOM, GOOD_ROOM = 0.02, 0.3
_KNOWN: weakref.WeakKeyDictionary[Map, dict[bytes, KnownMap]] = weakref.WeakKeyDictionary()
MAX_KEPT = 8


class PlanningGrid:
    def __init__(self, walls: Walls, radius: float) -> None:
        x0, y0, x1, y1 = walls.boxes[0].tolist()
        cell = max(
            min(radius / CELLS_PER_RADIUS, 0.1),
            math.sqrt((x1 - x0) * (y1 - y0) / MAX_CELLS),
            max(x1 - x0, y1 - y0) / 20_000,
        )
        x, y = np.meshgrid(
            x0 + cell * np.arange(int((x1 - x0) / cell) + 3), y0 + cell * np.arange(int((y1 - y0) / cell) + 3)
        )
        tight, found = max(radius + LEAST_ROOM, THINNEST * cell), np.empty(x.size)
        clearances(walls, np.column_stack([x.ravel(), y.ravel()]), tight + GOOD_ROOM, found)
        clearance = np.pad(found.reshape(x.shape)[1:-1, 1:-1], 1).astype(np.float32)
        self.costmap = Costmap(clearance, x0, y0, cell, tight, tight + GOOD_ROOM)

    @cached_property
    def _regions(self) -> np.ndarray:
        """Cells near a wall take the region beside them."""
        costmap = self.costmap
        regions = cv2.connectedComponents((costmap.clearance >= costmap.tight).view(np.uint8))[1].astype(np.float32)
        return np.where(
            regions > 0,
            regions,
            cv2.dilate(regions, np.ones((3, 3), np.uint8)) * (costmap.clearance >= THINNEST * costmap.cell),
        )

    def _cells(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        cells = np.rint((points[:, 1::-1] - (self.costmap.y0, self.costmap.x0)) / self.costmap.cell)
        return tuple(cells.clip(0, np.subtract(self.costmap.clearance.shape, 1)).astype(int).T)

    def region_of(self, points: np.ndarray) -> np.ndarray:
        """For (n, 2) points: equal if the robot can pass between them, and 0 where it does not fit."""
        return self._regions[self._cells(points)]

    def clearance_at(self, points: np.ndarray) -> np.ndarray:
        return self.costmap.clearance[self._cells(points)]


class KnownMap:
    """What a controller reads as `map`."""

    def __init__(self, world_map: Map, walls: Walls) -> None:
        self._map, self.walls, self._grids = weakref.proxy(world_map), walls, dict[float, PlanningGrid]()

    @property
    def segments(self) -> np.ndarray:
        """(m, 4) ax, ay, bx, by in the map frame, with free space on their left."""
        return self.walls.segments

    @property
    def occupancy(self) -> Occupancy:
        """The walls alone, as on /map."""
        return self._map.occupancy

    def grid(self, radius: float) -> PlanningGrid:
        if radius not in self._grids:
            self._grids[radius] = PlanningGrid(self.walls, radius)
        return self._grids[radius]


def known_map(world: World, row: int) -> KnownMap:
    """For the body in this row, which may pass under some things."""
    shapes = world.model.shapes
    is_fixed = (shapes.inverse_mass == 0) & (shapes.kind == OBJECT) & world.bodies.solid & ~world.has_motor
    if len(shapes.spans):
        is_fixed &= (shapes.spans[:, 0] < shapes.spans[row, 1]) & (shapes.spans[:, 1] > shapes.spans[row, 0])
    rows, kept = is_fixed.nonzero()[0], _KNOWN.setdefault(world.map, {})
    key = world.bodies.pose[rows].tobytes() + shapes.radius[rows].tobytes() + shapes.inradius[rows].tobytes()
    if key not in kept:
        if len(kept) == MAX_KEPT:
            del kept[next(iter(kept))]
        cores, radii = world.outlines(rows)
        # A disc becomes the polygon round it.
        areas = shapely.buffer(cores, radii / math.cos(math.pi / 16), quad_segs=4)
        segments = np.concatenate([world.map.walls.segments, *map(outlines_of, areas)])
        kept[key] = KnownMap(world.map, build_walls(segments) if len(rows) else world.map.walls)
    return kept[key]
