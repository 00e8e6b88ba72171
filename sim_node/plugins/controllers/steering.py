"""What the behaviours that steer by proximity rays share."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.plugins.controllers.base import Controller
from sim_node.plugins.sensors.proximity import Proximity


class RayController(Controller):
    """Speeds and turns are shares of the drive's limits, and rays are picked by angle, so any layout will do."""

    class Params(Controller.Params):
        sensor: str = Field("rays", description="The name of the proximity sensor that it steers by.")

    params: Params

    def setup(self) -> None:
        self.rays: Any = self.sensor_of("sensor", Proximity)
        limits = self.robots.drive.limits(self.robots.drive_params)
        self.top_speed, self.top_turn = limits[0], limits[-1]
        off_front = np.abs(self.rays.angles)
        self._front = off_front <= max(off_front.min(), math.radians(45)) + 1e-6
        sideways = (off_front > 1e-6) & (off_front <= math.pi / 2 + 1e-6)
        self._leftness = np.sign(self.rays.angles) * sideways

    def wandering(self, clear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Shares of top speed and turn, from (n, rays) distances over range."""
        speed = np.sin(math.pi / 2 * clear[:, self._front].min(axis=1))
        balance = ((clear - 1) * self._leftness).sum(axis=1)
        turn = np.where(np.abs(balance) > 1e-6, 0.3 * np.sign(balance), 0.02 * self.robot_rng.uniform("sway") - 0.01)
        # In a corner the clearer side keeps changing, so a robot that is nearly stopped always turns left.
        return speed, np.where(speed < 0.3, 0.5, turn)

    def moving(self, speed: Any, turn: Any) -> np.ndarray:
        return self.robots.commands_for(speed * self.top_speed, turn * self.top_turn)
