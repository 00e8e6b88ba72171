"""From the text of a JSON, YAML or SVG file to a map and its warnings, for the simulator and the editor alike."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from sim_node.core.errors import InputError, dotted
from sim_node.io.documents import Document, parse_document
from sim_node.maps.layout import MapLayout
from sim_node.maps.layout_checks import notices_of
from sim_node.maps.margins import read_margins
from sim_node.maps.polygon_map import PolygonMap

NAV2_KEYS = {"image", "resolution", "origin"}
POLYGON_KEYS = {"x_margin", "y_margin", "obstacles", "Obstacles", "bounds"}


@dataclass(frozen=True)
class Reading:
    layout: MapLayout
    map: PolygonMap
    warnings: list[str]  # each starts with the file's name and the line


def is_svg(path: Path) -> bool:
    return path.suffix.lower() == ".svg"


def is_map_data(data: object) -> bool:
    """Whether a YAML or JSON file's content is a map, and not a scenario."""
    return isinstance(data, dict) and bool((NAV2_KEYS | POLYGON_KEYS) & set(data)) and not {"groups", "map"} & set(data)


def is_nav2_data(data: object) -> bool:
    if not isinstance(data, dict) or "x_margin" in data or isinstance(data.get("bounds"), dict):
        return False
    return is_map_data(data) and bool(NAV2_KEYS & set(data))


def parse_map_text(text: str, path: Path) -> Document:
    """An SVG file's document has no data: its reader works from the text."""
    name = str(path)
    if not text.strip():
        raise InputError(f"{name}: is empty. A map needs at least its size.")
    return Document(name, None, text) if is_svg(path) else parse_document(text, name)


def read_polygons(document: Document, resolution: float | None = None) -> Reading:
    if is_svg(Path(document.name)):
        # svgelements takes a while to import, and few maps need it.
        from sim_node.maps.svg import read_svg

        layout = read_svg(document.text, document.name)
    elif is_map_data(document.data):
        with document.blamed():
            layout = read_margins(document.data)
    else:
        raise document.error((), "is not a map. A map has `image` (Nav2), or `x_margin` and `y_margin`.")
    polygons = layout.to_map(document.name, resolution)
    warnings = []
    for notice in notices_of(layout, polygons):
        line = notice.place.line or document.locate(notice.place.keys)[0]
        parts = [f"{document.name}:{line}" if line else document.name, dotted(notice.place.keys), notice.problem]
        warnings.append(": ".join(filter(None, parts)))
    return Reading(layout, polygons, warnings)
