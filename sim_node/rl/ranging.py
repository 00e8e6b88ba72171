"""Lidars and range sensors as a policy takes them: finite metres."""

from __future__ import annotations

from typing import Any

import numpy as np

from sim_node.controllers.base import Robots
from sim_node.core.errors import SettingError, check_known
from sim_node.sensors.ranging import RangingParams


def ranging_sensor(robots: Robots, name: str | None) -> str:
    """The name of a lidar or ring of range sensors; by default the group's first."""
    usable = [key for key, settings in robots.sensors.items() if isinstance(settings, RangingParams)]
    if not usable:
        raise SettingError((), f"needs a lidar or a range sensor, and group '{robots.group}' has none. Add one.")
    check_known(("sensor",), "lidar or range sensor", name, usable)
    return name or usable[0]


def finite_ranges(ranges: np.ndarray, sensor: Any) -> np.ndarray:
    """A copy in which a miss reads range_max, and what is too near reads range_min."""
    finite = np.clip(ranges, np.float32(sensor.range_min), np.float32(sensor.range_max))
    # A miss wins where a driver reports both alike. Clipping has dealt with the usual infinities.
    for mark, usual, value in ((sensor.too_near, -np.inf, sensor.range_min), (sensor.miss, np.inf, sensor.range_max)):
        if mark != usual:
            finite[np.isnan(ranges) if np.isnan(mark) else ranges == np.float32(mark)] = value
    return finite
