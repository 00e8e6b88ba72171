"""Finds the routes and zones that cannot work as they are drawn."""

from __future__ import annotations

from collections.abc import Iterator

import shapely

from sim_node.maps.layout import MapLayout, Notice, WrittenRoute
from sim_node.maps.polygon_map import PolygonMap

# Metres by which a route may cut an edge that it runs along, after rounding.
GRAZE = 1e-6


def notices_of(layout: MapLayout, polygons: PolygonMap) -> list[Notice]:
    """Every warning about a layout, and about the map that was made from it."""
    notices = list(layout.notices)
    for zone in layout.zones:
        if polygons.open_space.intersection(zone.geometry).area == 0:
            notices.append(Notice(zone.place, "lies inside an obstacle or off the map. Move it to free space."))
    room = polygons.open_space.buffer(GRAZE) if layout.routes else None
    for route in layout.routes:
        problems = [
            *_missing_zones(route, layout),
            *_other_zones(route, layout),
            *_blockages(route, layout, polygons, room),
        ]
        notices += [Notice(route.place, problem) for problem in problems]
    return notices


def _missing_zones(route: WrittenRoute, layout: MapLayout) -> Iterator[str]:
    for end, name in zip(("spawn", "goal"), route.zone_names()):
        if name is None or any(zone.name == name for zone in layout.zones):
            continue
        kind, _, number = name.rpartition("_")
        numbers = ", ".join(str(zone.number) for zone in layout.zones if zone.kind == kind)
        remedy = f"Add the zone, or use one of: {numbers}." if numbers else "Add the zone."
        yield f"has the {end} id {number}, but there is no zone {name}. {remedy}"


def _other_zones(route: WrittenRoute, layout: MapLayout) -> Iterator[str]:
    for verb, name, point in zip(("starts", "ends"), route.zone_names(), route.waypoints[[0, -1]]):
        kinds = [zone.kind for zone in layout.zones if zone.name == name]
        holders = [z.name for z in layout.zones if z.kind in kinds and shapely.intersects_xy(z.geometry, *point)]
        if holders and name not in holders:
            yield f"{verb} in {holders[0]}, but is tied to {name}. Change its id, or move that end."


def _blockages(route: WrittenRoute, layout: MapLayout, polygons: PolygonMap, room: shapely.Geometry) -> Iterator[str]:
    moves = (route.waypoints != route.waypoints[0]).any()
    way = shapely.LineString(route.waypoints) if moves else shapely.Point(route.waypoints[0])
    frame = shapely.box(*layout.bounds)
    if not frame.buffer(GRAZE).covers(way):
        yield "leaves the map. Move its waypoints inside, or enlarge the map."
    crossings = [way.intersection(wall) for wall in polygons.thin_walls if way.crosses(wall)]
    blocked = [part for part in (way.intersection(frame).difference(room), *crossings) if not part.is_empty]
    if blocked:
        x, y = shapely.get_coordinates(blocked[0])[0].round(2) + 0.0
        yield f"passes through an obstacle at ({x:g}, {y:g}). Move or add waypoints to go round it."
