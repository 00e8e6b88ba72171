"""Inkscape drawings as robot_sf's successor uses them: a unit is a metre, and labels give the meaning."""

from __future__ import annotations

import difflib
import itertools
import math
import re

import numpy as np
import shapely
import svgelements

from sim_node.core import limits
from sim_node.core.errors import InputError, SettingError
from sim_node.io.xml_text import Tag, parse_tags
from sim_node.maps.complexity import TOO_MANY_VERTICES, check_outlines
from sim_node.maps.layout import MapLayout, Notice, Obstacle, Place, RouteKind, WrittenRoute
from sim_node.maps.svg_shapes import Shape, SvgError, length, shapes_in, view_box

# Inkscape keeps a copy's id unique by adding -2, -2-7 and so on.
_COPY = r"(?:-\d+)*"
_WALL = re.compile(r"(obstacle|bound)(?:[-_ \d].*)?")
_ZONE = re.compile(rf"(robot_spawn|robot_goal|ped_spawn|ped_goal|ped_crowded|crowded)_zone(?:_(\d{{1,9}}))?{_COPY}")
_ROUTE = re.compile(rf"(robot|ped)_route(?:_(\d{{1,9}})_(\d{{1,9}}))?{_COPY}")
_SINGLE = re.compile(r"single_ped_(.+)_(start|goal)")
_EXAMPLES = (
    "obstacle",
    *(f"{kind}_zone" for kind in ("robot_spawn", "robot_goal", "ped_spawn", "ped_goal", "ped_crowded")),
    "robot_route_0_0",
    "ped_route_0_0",
    "single_ped_1_start",
    "single_ped_1_goal",
)


def read_svg(text: str, name: str) -> MapLayout:
    """The page's lower left corner becomes the origin, and y points up."""
    root = parse_tags(text, name)
    for element in root.iter():
        element.tag = element.tag.rpartition(":")[2]
    try:
        if root.tag != "svg":
            raise SvgError(root, "is not an SVG drawing. The outermost element should be <svg>.")
        (x, y, width, height), notices = _page(root)
        layout = MapLayout((0.0, 0.0, width, height), notices=notices)
        shapes = list(shapes_in(root, svgelements.Matrix(1, 0, 0, -1, -x, y + height)))
        _check_intricacy(root, shapes)
        _fill(layout, shapes)
    except SvgError as error:
        raise InputError(f"{name}:{error}") from None
    if not (layout.obstacles or layout.zones or layout.routes):
        problem = "no shape has a label that sim reads, so the map is empty. Label the walls `obstacle`."
        layout.notices.append(Notice(Place((), root.line), problem))
    return layout


def _page(root: Tag) -> tuple[list[float], list[Notice]]:
    box = view_box(root)
    is_sized = all("%" not in root.attrib.get(key, "%") for key in ("width", "height"))
    size = [length(root, "width"), length(root, "height")] if is_sized else None
    if box is None:
        if size is None or min(size) < 1e-3:
            raise SvgError(root, 'has no size. Give its metres, as in width="40" height="30".')
        return [0.0, 0.0, *size], []
    if size is None or all(math.isclose(a, b, rel_tol=0.01) for a, b in zip(size, box[2:])):
        return box, []
    problem = (
        f"makes the map {box[2]:g} x {box[3]:g} m, but width and height, which robot_sf reads, "
        f"say {size[0]:g} x {size[1]:g}. Make them agree."
    )
    return box, [Notice(Place(("viewBox",), root.line), problem)]


def _check_intricacy(root: Tag, shapes: list[Shape]) -> None:
    """Decoration is never read, so it may be as intricate as it likes."""
    walls = [shape for shape in shapes if _WALL.fullmatch(shape.label.lower())]
    others = [
        shape for shape in shapes if any(kind.fullmatch(shape.label.lower()) for kind in (_ZONE, _ROUTE, _SINGLE))
    ]
    if len(others) > limits.GROUPS:
        raise SvgError(others[-1].element, f"makes more than {limits.GROUPS:,} zones and routes. Use fewer.")
    written = flattened = 0
    for shape in (*walls, *others):
        if (written := written + max(shape.written_points, 2)) > limits.VERTICES:
            raise SvgError(shape.element, TOO_MANY_VERTICES)
    # Of a single pedestrian's ends only the centres are used, and a circle has one even without a radius.
    drawn = [shape for shape in others if not _SINGLE.fullmatch(shape.label.lower())]
    for shape in (*walls, *drawn):
        if (flattened := flattened + sum(map(len, shape.lines))) > limits.VERTICES:
            raise SvgError(shape.element, TOO_MANY_VERTICES)
    for element, merged in [(root, walls), *((shape.element, [shape]) for shape in drawn)]:
        try:
            check_outlines([line for shape in merged for line in shape.lines])
        except SettingError as error:
            raise SvgError(element, error.problem) from None


def _place(shape: Shape) -> Place:
    return Place((shape.label,), shape.element.line)


def _fill(layout: MapLayout, shapes: list[Shape]) -> None:
    zones: dict[str, list[tuple[Shape, int | None]]] = {}
    singles: dict[str, list[tuple[str, Shape]]] = {}
    for shape in shapes:
        label = shape.label.lower()
        if wall := _WALL.fullmatch(label):
            geometry = shape.filled() if wall[1] == "obstacle" else shapely.MultiLineString(shape.lines)
            layout.obstacles.append(Obstacle(_place(shape), geometry))
        elif zone := _ZONE.fullmatch(label):
            kind = "ped_crowded" if zone[1] == "crowded" else zone[1]
            zones.setdefault(kind, []).append((shape, int(zone[2]) if zone[2] else None))
        elif route := _ROUTE.fullmatch(label):
            who: RouteKind = "robot" if route[1] == "robot" else "pedestrian"
            ids = int(route[2] or 0), int(route[3] or 0)
            layout.routes.append(WrittenRoute(_place(shape), who, np.concatenate(shape.lines), *ids))
        elif single := _SINGLE.fullmatch(label):
            singles.setdefault(single[1], []).append((single[2], shape))
        elif "poi" not in shape.element.attrib.get("class", "").split():
            for near in difflib.get_close_matches(label, _EXAMPLES, 1, 0.8):
                layout.notices.append(Notice(_place(shape), f"is not read. Did you mean '{near}'?"))
    for kind, labelled in zones.items():
        _add_zones(layout, kind, labelled)
    for person, ends in singles.items():
        _add_single(layout, person, ends)


def _add_zones(layout: MapLayout, kind: str, labelled: list[tuple[Shape, int | None]]) -> None:
    """Zones without a number of their own take the free ones, in file order."""
    asked = {number for _, number in labelled}
    free = (number for number in itertools.count() if number not in asked)
    numbered: dict[int, Shape] = {}
    for shape, wanted in labelled:
        number = next(free) if wanted is None or wanted in numbered else wanted
        if wanted is not None and wanted != number:
            problem = f"has the number of the zone on line {numbered[wanted].element.line}, so it becomes {number}."
            layout.notices.append(Notice(_place(shape), f"{problem} Renumber it."))
        numbered[number] = shape
    for number, shape in sorted(numbered.items()):
        parts = shapely.get_parts(shape.filled())
        areas = [part for part in parts if part.area > 0]
        layout.add_zone(_place(shape), kind, number, shapely.union_all(areas or parts))


def _add_single(layout: MapLayout, person: str, ends: list[tuple[str, Shape]]) -> None:
    shapes = dict(ends)
    if len(ends) == len(shapes) == 2:
        waypoints = np.array([shapes["start"].centre(), shapes["goal"].centre()])
        layout.routes.append(WrittenRoute(_place(shapes["start"]), "pedestrian", waypoints))
    else:
        problem = f"is left out. Draw one single_ped_{person}_start and one single_ped_{person}_goal."
        layout.notices.append(Notice(_place(ends[-1][1]), problem))
