"""Connected parts of a map's floor, and which of them random starts are drawn from."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from sim_node.core.errors import SettingError

# A second region with this share of the first one's area may be the one that was meant.
RIVAL_AREA_SHARE = 0.25

LARGEST = "the largest region"
GIVEN = "the region that holds `inside`"


class Region(ABC):
    area: float  # m2

    @abstractmethod
    def contains(self, points: np.ndarray) -> np.ndarray:
        """Whether each of (n, 2) points, in metres in the map frame, lies in the region."""

    @property
    @abstractmethod
    def widest_circle(self) -> tuple[float, float, float]:
        """About the largest circle that the region holds: x and y in the map frame, and the radius, in metres."""

    def point_text(self) -> str:
        """A point well inside, as a user would type it: with no more decimals than it needs to stay inside."""
        x, y, radius = self.widest_circle
        decimals = max(1, math.ceil(-math.log10(max(radius, 1e-9) / 4)))
        return f"[{round(x, decimals) + 0.0:.{decimals}f}, {round(y, decimals) + 0.0:.{decimals}f}]"

    def area_text(self) -> str:
        return f"{self.area:,.0f} m2" if self.area >= 100 else f"{self.area:.3g} m2"


@dataclass(frozen=True)
class StartRegion:
    """Where bodies without a pose or a zone start, and why there."""

    region: Region
    reason: str  # completes "robots start in ..."
    runner_up: Region | None = None  # only if the map's owner may have meant that one

    def summary(self) -> str:
        return f"{self.reason}, {self.region.area_text()} around {self.region.point_text()}"

    def warning(self) -> str | None:
        if self.runner_up is None:
            return None
        point = self.runner_up.point_text()
        return (
            f"has separate regions. For the one of {self.runner_up.area_text()}, set `map: {{inside: {point}}}` "
            f"or add --set 'map.inside={point}'. Unless `inside` is set, robots start in {self.summary()}, "
            "which `sim render` shades."
        )


def inside_error(name: str, inside: tuple[float, float], problem: str, default: StartRegion) -> SettingError:
    remedy = f"Give a point on the floor, in metres in the map frame, such as {default.region.point_text()}."
    return SettingError(("map", "inside"), f"({inside[0]:g}, {inside[1]:g}) {problem} {name}. {remedy}")
