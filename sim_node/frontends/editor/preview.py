"""What the page draws and says about a text, as the simulator's own reader sees it."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from sim_node.core.errors import InputError
from sim_node.frontends.editor.messages import Messages
from sim_node.frontends.editor.opening import PIXELS
from sim_node.io.documents import Document
from sim_node.maps.layout import MapLayout, Place
from sim_node.maps.margins import ROUTE_KEYS
from sim_node.maps.polygon_files import is_nav2_data, parse_map_text, read_polygons
from sim_node.maps.polygon_map import parts


def preview(text: str, path: Path) -> dict[str, Any]:
    """Either `error`, or `bounds`, `shapes` and `warnings`; or all, for an error that the mouse can mend.

    Points are metres in the map frame.
    """
    short, document = Path(path.name), None
    messages = Messages(text, short)
    try:
        document = parse_map_text(text, short)
        if is_nav2_data(document.data):
            raise InputError(f"{short}: {PIXELS}")
        reading = read_polygons(document)
    except InputError as error:
        layout = _with_empty_routes_drawn(document) if document else None
        return {"error": messages.describe(error), **(_picture(layout, []) if layout else {})}
    return _picture(reading.layout, [messages.describe(warning) for warning in reading.warnings])


def _picture(layout: MapLayout, warnings: list[dict[str, Any]]) -> dict[str, Any]:
    return {"bounds": layout.bounds, "shapes": list(_shapes(layout)), "warnings": warnings}


def _with_empty_routes_drawn(document: Document) -> MapLayout | None:
    """A route with neither waypoints nor zones cannot be loaded, but it must be in the picture to be mended there."""
    if not isinstance(document.data, dict):
        return None
    data, empty = copy.deepcopy(document.data), set()
    for key in ROUTE_KEYS:
        for index, route in enumerate(data[key] if isinstance(data.get(key), list) else ()):
            if isinstance(route, dict) and route.get("waypoints") == []:
                route["waypoints"] = [[0, 0]]
                empty.add((key, index))
    with contextlib.suppress(InputError):
        if empty:
            layout = read_polygons(dataclasses.replace(document, data=data)).layout
            centres = {zone.name: zone.geometry.centroid.coords[0] for zone in layout.zones}
            x0, y0, x1, y1 = layout.bounds
            stand_ins = [(x0 + share * (x1 - x0), (y0 + y1) / 2) for share in (0.4, 0.6)]
            for index, route in enumerate(layout.routes):
                if route.place.keys in empty:
                    ends = [centres.get(name or "", other) for name, other in zip(route.zone_names(), stand_ins)]
                    layout.routes[index] = dataclasses.replace(route, waypoints=np.array(ends))
            return layout
    return None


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
