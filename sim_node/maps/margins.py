"""JSON maps with margins and polygons, as robot_sf writes them."""

from __future__ import annotations

from typing import Annotated

from pydantic import ConfigDict, Field, field_validator

from sim_node.core.errors import KeyPath, SettingError, suggest
from sim_node.core.params import Params, Point, validate
from sim_node.maps.polygon_map import PolygonMap


class MarginsFile(Params):
    # Zones and routes, and whatever else users keep in the file, are not walls.
    model_config = ConfigDict(extra="ignore")

    x_margin: Point
    y_margin: Point
    obstacles: list[Annotated[list[Point], Field(min_length=2)]] = Field(default_factory=list)

    @field_validator("x_margin", "y_margin")
    @classmethod
    def _rising(cls, margin: Point) -> Point:
        if margin[1] - margin[0] < 1e-3:
            raise ValueError(f"should be [lowest, highest], but is {list(margin)}")
        return margin


def read_margins(data: object, name: str, resolution: float | None, at: KeyPath = ()) -> PolygonMap:
    if isinstance(data, dict):
        for key in data:
            hint = suggest(key, set(MarginsFile.model_fields) - set(data))
            if key not in MarginsFile.model_fields and hint.startswith("Did"):
                raise SettingError((*at, key), f"unknown key. {hint}")
    file = validate(MarginsFile, data, at)
    bounds = (file.x_margin[0], file.y_margin[0], file.x_margin[1], file.y_margin[1])
    return PolygonMap(name, bounds, file.obstacles, resolution)
