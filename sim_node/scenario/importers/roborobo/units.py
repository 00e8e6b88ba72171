"""From Roborobo's pixels, steps and clockwise degrees, with y down, to ours."""

from __future__ import annotations

import math
from dataclasses import dataclass

from sim_node.scenario.importers.roborobo.properties import Properties


@dataclass(frozen=True)
class Units:
    pixel: float  # m
    step: float  # s
    width: int  # pixels
    height: int

    def metres(self, pixels: float) -> float:
        return round(pixels * self.pixel, 9)

    def seconds(self, steps: float) -> float:
        return round(steps * self.step, 9)

    def pose(self, x: float, y: float, heading: float = 0.0) -> list[float]:
        """Of a pixel's centre."""
        return [self.metres(x + 0.5), self.metres(self.height - y - 0.5), -math.radians(heading) + 0.0]

    def area(self, properties: Properties, prefix: str, inset: int) -> dict[str, list[float]]:
        x, y = (properties.number(prefix + axis, inset) for axis in "XY")
        width = properties.number(f"{prefix}Width", -1)
        height = properties.number(f"{prefix}Height", -1)
        right = x + width if width > 0 else self.width - inset
        bottom = y + height if height > 0 else self.height - inset
        return {"box": [self.metres(each) for each in (x, self.height - bottom, right, self.height - y)]}
