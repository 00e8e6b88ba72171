"""A tank of water. Its floor is at z = 0, and its surface at z = depth."""

from __future__ import annotations

import numpy as np
import shapely
from pydantic import Field, model_validator

from sim_node.core.params import Params, Size
from sim_node.maps.polygon_map import PolygonMap


class TankSettings(Params):
    box: tuple[Size, Size, Size] | None = Field(
        None, description="The length, width and depth of a rectangular tank, in metres. One corner is at the origin."
    )
    cylinder: tuple[Size, Size] | None = Field(
        None, description="The radius and depth of a round tank, in metres. Its axis is at x = y = radius."
    )

    @model_validator(mode="after")
    def _one_shape(self) -> TankSettings:
        if (self.box is None) == (self.cylinder is None):
            raise ValueError("should have one of box and cylinder")
        return self


class Tank(PolygonMap):
    def __init__(self, settings: TankSettings) -> None:
        self.radius = settings.cylinder[0] if settings.cylinder else 0.0
        length, width, self.depth = settings.box or (2 * self.radius, 2 * self.radius, (settings.cylinder or (0, 0))[1])
        self.size = np.array([length, width, self.depth])
        corners = []
        if self.radius:
            water = shapely.Point(self.radius, self.radius).buffer(self.radius, quad_segs=32)
            halves = [shapely.box(x, -1, x + self.radius + 1, width + 1) for x in (-1, self.radius)]
            corners = [list(half.difference(water).exterior.coords) for half in halves]
        super().__init__("the tank", (0, 0, length, width), corners)

    def confine(self, pose: np.ndarray, z: np.ndarray) -> None:
        """Move each of (n, 3) poses and (n,) heights to the nearest place in the water."""
        np.clip(z, 0, self.depth, out=z)
        if self.radius:
            outward = pose[:, :2] - self.radius
            distance = np.hypot(outward[:, 0], outward[:, 1])
            outside = distance > self.radius
            pose[outside, :2] = self.radius + outward[outside] * (self.radius / distance[outside, None])
        else:
            np.clip(pose[:, :2], 0, self.size[:2], out=pose[:, :2])
