"""Finds the map that a scenario names, and hands it to the right reader."""

from __future__ import annotations

import dataclasses
import logging
import math
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from sim_node.core import limits, resources
from sim_node.core.errors import SettingError, suggest
from sim_node.core.files import is_file, missing, read_text
from sim_node.core.params import Params, Point, Pose, Size, as_written
from sim_node.maps import images
from sim_node.maps.base import FREE, OCCUPIED, Map
from sim_node.maps.grid_map import GridMap
from sim_node.maps.margins import read_margins
from sim_node.maps.nav2 import Nav2File, occupancy_of, read_nav2
from sim_node.maps.polygon_files import is_map_data, is_nav2_data, is_svg, parse_map_text, read_polygons
from sim_node.maps.polygon_map import PolygonMap

__all__ = ["MapSettings", "find_map", "is_always_a_map", "is_map_data", "load_map"]

BARE_IMAGE_RESOLUTION = 0.05
MOST_WARNINGS = 10

log = logging.getLogger("sim")


class MapSettings(Params):
    file: str | None = Field(None, description="A path relative to the scenario, or a built-in map's name.")
    resolution: Size | None = Field(None, description="Metres per pixel; for polygons, of the /map grid.")
    origin: Pose | None = Field(None, description="x, y and yaw of an image's lower left corner.")
    unknown: Literal["free", "solid"] = Field("free", description="What unknown cells are.")
    walls: Literal["dark", "not_white"] = Field("dark", description="Which pixels of a bare image are walls.")
    x_margin: Point | None = Field(None, description="In place of a file: the lowest and highest x.")
    y_margin: Point | None = Field(None, description="In place of a file: the lowest and highest y.")
    obstacles: list[Any] = Field(default_factory=list, description="In place of a file: polygons.")


def is_always_a_map(path: Path) -> bool:
    """Whether a file's extension alone says that it is a map."""
    return path.suffix.lower() in images.SUFFIXES or is_svg(path)


def load_map(settings: MapSettings, folder: Path) -> Map:
    """Faults in the scenario's own `map` key are SettingErrors; those in a map file name that file."""
    drawn = settings.model_dump(include={"x_margin", "y_margin", "obstacles"}, exclude_unset=True)
    if settings.file is None:
        return _checked(read_margins(drawn, ("map",)).to_map("the scenario's map", settings.resolution), settings)
    if drawn:
        raise SettingError(("map", next(iter(drawn))), "cannot go with `file`. Keep one of them.")
    path = find_map(settings.file, folder)
    if path.suffix.lower() in images.SUFFIXES:
        bare = Nav2File(image=path.name, resolution=BARE_IMAGE_RESOLUTION, origin=(0, 0, 0))
        occupancy = occupancy_of(path, bare)
        if settings.walls == "not_white":
            cells = np.where(images.read_colors(path)[::-1].min(axis=2) == 255, FREE, OCCUPIED).astype(np.int8)
            occupancy = dataclasses.replace(occupancy, cells=cells)
    else:
        document = parse_map_text(read_text(path), path)
        if not is_nav2_data(document.data):
            reading = read_polygons(document, settings.resolution)
            _warn(reading.warnings, path)
            return _checked(reading.map, settings)
        occupancy = read_nav2(document, path.parent)
    occupancy = dataclasses.replace(
        occupancy, **settings.model_dump(include={"resolution", "origin"}, exclude_none=True)
    )
    return GridMap(str(path), occupancy, unknown_is_solid=settings.unknown == "solid")


def _warn(warnings: list[str], path: Path) -> None:
    for warning in warnings[:MOST_WARNINGS]:
        log.warning("%s", warning)
    if len(warnings) > MOST_WARNINGS:
        log.warning("%s: and %d more warnings; `sim edit` lists them all.", path, len(warnings) - MOST_WARNINGS)


def _checked(polygons: PolygonMap, settings: MapSettings) -> Map:
    if settings.origin:
        raise SettingError(("map", "origin"), "is for images; polygons keep their coordinates. Remove it.")
    if math.prod(polygons.grid_shape) > limits.PIXELS:
        raise SettingError(("map", "resolution"), f"gives more than {limits.PIXELS:,} cells. Raise it.")
    return polygons


def find_map(name: str, folder: Path) -> Path:
    path = as_written(folder, name)
    if is_file(path):
        return path
    if name in resources.maps():
        return resources.maps()[name]
    if Path(name).suffix or "/" in name:
        raise SettingError(("map",), f"{path}: {missing(path)}")
    raise SettingError(("map",), f"'{name}' is no file and no built-in map. {suggest(name, resources.maps())}")
