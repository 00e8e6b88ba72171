"""Routes and zones as places to start from and to head for."""

from __future__ import annotations

import numpy as np
import shapely

from sim_node.engine.kernels.geometry.neighbours import clearances, walls_between
from sim_node.engine.world import World
from sim_node.maps.base import MapRoute
from sim_node.maps.polygon_map import sample_inside


def length_of(route: MapRoute) -> float:
    return float(np.hypot(*np.diff(route.waypoints, axis=0).T).sum())


def clearance(world: World, points: np.ndarray, within: float) -> np.ndarray:
    """(n,) metres from (n, 2) points to the nearest wall, `within` at most, and 0 inside one."""
    distances = np.empty(len(points))
    clearances(world.map.walls, np.ascontiguousarray(points), within, distances)
    return distances * world.map.is_open(points)


def in_sight(world: World, start: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Those of (n, 2) points that no wall hides from `start`."""
    blocked = np.empty(len(points), np.bool_)
    walls_between(world.map.walls, np.tile(start, (len(points), 1)), np.ascontiguousarray(points), blocked)
    return points[~blocked]


def places_in(
    world: World, area: shapely.Geometry, radius: float, rng: np.random.Generator, draws: int = 24
) -> np.ndarray:
    """Up to (draws, 2) random points of an area at which a disc is clear of the walls."""
    points = sample_inside(area, rng, draws)
    return points[clearance(world, points, 2 * radius) > radius]


def area_of(world: World, zone: str | None, point: np.ndarray) -> shapely.Geometry:
    """A route's spawn or goal zone, or else a metre round its end."""
    return world.zones[zone] if zone else shapely.Point(point).buffer(1.0)


def gates_of(world: World, route: MapRoute, half_width: float, radius: float) -> np.ndarray:
    """(waypoints, 4) a segment across the route at each waypoint, as wide as the walls allow."""
    points = route.waypoints
    along = np.gradient(points, axis=0) if len(points) > 1 else np.array([[1.0, 0.0]])
    along[~along.any(axis=1)] = (1, 0)
    across = along[:, ::-1] * (-1, 1) / np.hypot(*along.T)[:, None]
    half = np.clip(clearance(world, points, half_width + 2 * radius) - 2 * radius, 1e-3, half_width + 1e-3)[:, None]
    return np.hstack([points - half * across, points + half * across])


def facing(points: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(n, 3) poses at (n, 2) points that look at a target."""
    return np.column_stack([points, np.arctan2(target[1] - points[:, 1], target[0] - points[:, 0])])
