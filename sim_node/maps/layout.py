"""What a file of polygons holds, in the map frame, with the place where each thing was written."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import shapely

from sim_node.core.errors import KeyPath
from sim_node.maps.base import MapRoute
from sim_node.maps.polygon_map import PolygonMap

RouteKind = Literal["robot", "pedestrian"]
# A zone without area is widened by this many metres, so that points can be drawn from it.
FLAT_ZONE_REACH = 0.05


@dataclass(frozen=True)
class Place:
    keys: KeyPath  # in an SVG file, the label alone
    line: int | None = None  # None where the keys lead to it


@dataclass(frozen=True)
class Notice:
    """Something that is probably a slip, but does not keep the map from loading."""

    place: Place
    problem: str


@dataclass(frozen=True)
class Obstacle:
    place: Place
    geometry: shapely.Geometry  # valid; its lines are thin walls


@dataclass(frozen=True)
class Zone:
    place: Place
    kind: str  # robot_spawn, robot_goal, ped_spawn, ped_goal or ped_crowded
    number: int
    geometry: shapely.Geometry

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.number}"


@dataclass(frozen=True)
class WrittenRoute:
    place: Place
    kind: RouteKind
    waypoints: np.ndarray  # (k, 2) m, map frame
    spawn_id: int | None = None
    goal_id: int | None = None
    reversible: bool = False

    def zone_names(self) -> tuple[str | None, str | None]:
        """The spawn and goal zones that it asks for, which the map may lack."""
        who = "robot" if self.kind == "robot" else "ped"
        return (
            None if self.spawn_id is None else f"{who}_spawn_{self.spawn_id}",
            None if self.goal_id is None else f"{who}_goal_{self.goal_id}",
        )


@dataclass
class MapLayout:
    bounds: tuple[float, float, float, float]  # lowest x and y, then highest x and y
    obstacles: list[Obstacle] = field(default_factory=list)
    zones: list[Zone] = field(default_factory=list)
    routes: list[WrittenRoute] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    def add_zone(self, place: Place, kind: str, number: int, geometry: shapely.Geometry) -> None:
        if geometry.area < 1e-9:
            self.notices.append(Notice(place, "has no area, because its corners are in line. Move one of them."))
            geometry = geometry.convex_hull.buffer(FLAT_ZONE_REACH, cap_style="square")
        self.zones.append(Zone(place, kind, number, geometry))

    def to_map(self, name: str, resolution: float | None = None) -> PolygonMap:
        zones = {zone.name: zone.geometry for zone in self.zones}
        routes = []
        for route in self.routes:
            spawn, goal = (zone if zone in zones else None for zone in route.zone_names())
            routes.append(MapRoute(route.kind, route.waypoints, spawn, goal))
            # Whoever follows a robot's route chooses the direction.
            if route.reversible and route.kind == "pedestrian":
                routes.append(MapRoute(route.kind, route.waypoints[::-1].copy(), goal, spawn))
        obstacles = [obstacle.geometry for obstacle in self.obstacles]
        return PolygonMap(name, self.bounds, obstacles, resolution, zones=zones, routes=routes)
