from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.params import Positive
from sim_node.engine.kernels.commands import clear_lengths
from sim_node.plugins.controllers.base import Controller

HEADINGS = np.linspace(-1.3, 1.3, 27)
AHEAD = len(HEADINGS) // 2


class FollowGap(Controller):
    """Steers toward the heading that is clear for longest, slowing as the way closes. Suits car-like robots."""

    class Params(Controller.Params):
        sensor: str = Field("scan", description="The name of the lidar that it steers by.")
        speed: Positive = Field(1.5, description="The speed when the way is clear, in m/s.")
        width: Positive = Field(0.8, description="The width of the clear way that it looks for, in metres.")
        look_ahead: Positive = Field(
            3.0, description="The distance beyond which all ways count as equally clear, in metres."
        )

    params: Params
    many_worlds = True

    def setup(self) -> None:
        sensor = self.sensor_with_angles(self.params.sensor)
        ahead = np.setdiff1d(np.flatnonzero(np.cos(sensor.angles) > -0.3), np.array(sensor.blind, np.int64))
        self._beams, self._miss = ahead[:: math.ceil(len(ahead) / 180) or 1], sensor.miss
        relative = sensor.angles[self._beams, None] - HEADINGS
        self._along, self._aside = np.cos(relative), np.abs(np.sin(relative))

    def clear_paths(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        """(n, headings) metres that a strip of `width` is clear along each heading, `look_ahead` at most."""
        params = self.params
        ranges = readings[params.sensor].take(self._beams, axis=1)
        ranges = np.maximum(np.fmin(np.where(ranges == self._miss, np.inf, ranges), 1e3), 0)
        clear = np.full((len(ranges), len(HEADINGS)), params.look_ahead, np.float64)
        clear_lengths(ranges, self._along, self._aside, params.width / 2, clear)
        return clear

    def act(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        params, clear = self.params, self.clear_paths(readings)
        heading = HEADINGS[np.argmax(clear - 0.1 * np.abs(HEADINGS), axis=1)]
        speed = params.speed * np.clip(clear[:, AHEAD] / params.look_ahead, 0.25, 1)
        return self.robots.commands_for(speed, 2.5 * speed * np.sin(heading))
