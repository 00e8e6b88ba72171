"""What a world file holds, as plain data."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from pydantic import Field

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.params import Color, Number, Params, Point, rgb
from sim_node.maps.polygon_map import PolygonMap, parts
from sim_node.maps.prisms import Prism, outlines_of

# m of open floor round the outermost walls, and the side of a world that has none.
MARGIN, EMPTY_SIDE = 1.0, 20.0
# An enclosed floor is the place to start if it has this share of the area that the walls span.
ENCLOSED_SHARE = 0.15


class ImportedWorld(Params):
    walls: list[str] = Field(default_factory=list)  # shapely geometries, as WKB in hex
    objects: dict[str, Any] = Field(default_factory=dict)
    groups: dict[str, Any] = Field(default_factory=dict)
    start: Point | None = None
    prisms: list[tuple[str, Number, Number, Color]] = Field(default_factory=list)  # an area, bottom, top and colour

    def to_prisms(self, name: str, color: tuple[int, int, int] | None) -> list[Prism]:
        areas = _geometries([area for area, *_ in self.prisms], name)
        return [
            Prism(outlines_of(area), low, high, color or rgb(own))
            for area, (_, low, high, own) in zip(areas, self.prisms)
        ]

    def to_map(self, name: str, resolution: float | None, has_inside: bool) -> PolygonMap:
        walls = _geometries(self.walls, name)
        places = [
            shapely.Point(pose[:2])
            for entry in (*self.objects.values(), *self.groups.values())
            for pose in entry["poses"]
        ]
        ground = [] if walls else [shapely.box(*np.array([-1, -1, 1, 1]) * (EMPTY_SIDE / 2 - MARGIN))]
        x0, y0, x1, y1 = shapely.total_bounds([*walls, *places, *ground]).tolist()
        # Whole cells from the origin, so that an exported map lies on one that SLAM made.
        # The origin is always on the floor, because Gazebo spawns robots there.
        low, high = np.floor(np.minimum([x0, y0], 0) - MARGIN), np.ceil(np.maximum([x1, y1], 0) + MARGIN)
        if not np.abs([low, high]).max() <= limits.MAX_SIZE:
            raise InputError(f"{name}: reaches further than {limits.MAX_SIZE:g} m from its origin. Check its units.")
        polygons = PolygonMap(name, (low[0], low[1], high[0], high[1]), walls, resolution)
        edge = shapely.box(*low, *high).exterior
        enclosed = [each for each in parts(polygons.open_space, shapely.Polygon) if not each.intersects(edge)]
        polygons.least_indoor_share = ENCLOSED_SHARE
        enclosed += [polygons.indoors.polygon] if polygons.indoors else []
        floor = max(enclosed, key=lambda each: each.area, default=None)
        if has_inside:
            return polygons
        if self.start and polygons.is_open(np.array([self.start]))[0]:
            polygons.start_inside(self.start)
        elif floor and floor.area >= ENCLOSED_SHARE * (x1 - x0) * (y1 - y0):
            polygons.start_inside(floor.representative_point().coords[0])
        return polygons


def _geometries(stored: list[str], name: str) -> list[shapely.Geometry]:
    try:
        geometries = list(shapely.make_valid(shapely.from_wkb(stored))) if stored else []
    except shapely.errors.ShapelyError:
        raise InputError(f"{name}: its stored walls are damaged. Load the world again.") from None
    if shapely.get_num_coordinates(geometries).sum() > limits.VERTICES:
        raise InputError(f"{name}: its walls have more than {limits.VERTICES:,} corners. Use simpler collision meshes.")
    return geometries


def as_walls(geometries: Iterable[shapely.Geometry]) -> list[str]:
    return [each.wkb_hex for each in geometries if not each.is_empty]
