"""What the page draws and says about a text, as the simulator's own reader sees it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shapely

from sim_node.core.errors import InputError
from sim_node.frontends.editor.opening import PIXELS
from sim_node.maps.layout import MapLayout, Place
from sim_node.maps.polygon_files import is_nav2_data, parse_map_text, read_polygons
from sim_node.maps.polygon_map import parts


def preview(text: str, path: Path) -> dict[str, Any]:
    """Either `error`, or `bounds`, `shapes` and `warnings`. Points are metres in the map frame."""
    short = Path(path.name)
    try:
        document = parse_map_text(text, short)
        if is_nav2_data(document.data):
            raise InputError(f"{short}: {PIXELS}")
        reading = read_polygons(document)
    except InputError as error:
        return {"error": _message(str(error), short)}
    return {
        "bounds": reading.layout.bounds,
        "shapes": list(_shapes(reading.layout)),
        "warnings": [_message(warning, short) for warning in reading.warnings],
    }


def _message(text: str, name: Path) -> dict[str, Any]:
    place = re.match(rf"{re.escape(str(name))}(?::(\d+))?: ", text)
    return {"line": int(place[1]) if place and place[1] else None, "text": text[place.end() :] if place else text}


def _shapes(layout: MapLayout) -> Iterator[dict[str, Any]]:
    for obstacle in layout.obstacles:
        yield _shape("obstacle", obstacle.place, obstacle.geometry)
    for zone in layout.zones:
        yield {**_shape(zone.kind, zone.place, zone.geometry), "number": zone.number}
    for route in layout.routes:
        kind = "robot_route" if route.kind == "robot" else "ped_route"
        spawn, goal = route.zone_names()
        yield {**_shape(kind, route.place, None), "lines": [route.waypoints.tolist()], "spawn": spawn, "goal": goal}


def _shape(kind: str, place: Place, geometry: shapely.Geometry | None) -> dict[str, Any]:
    rings = shapely.get_rings(list(parts(geometry, shapely.Polygon)) or None)
    return {
        "kind": kind,
        "keys": place.keys,
        "line": place.line,
        "rings": [shapely.get_coordinates(ring).tolist() for ring in rings],
        "lines": [shapely.get_coordinates(line).tolist() for line in parts(geometry, shapely.LineString)],
    }
