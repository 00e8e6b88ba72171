from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core.errors import SettingError
from sim_node.core.params import NonNegative
from sim_node.maps.tank import Tank
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import Sensor


class Depth(Sensor):
    """A pressure sensor for fish. Reads one number, the depth below the surface in metres."""

    class Params(Sensor.Params):
        noise: NonNegative = Field(0.0, description="The standard deviation of the reading's error, in metres.")

    @classmethod
    def describe_output(cls, params: Any, robot: RobotInfo) -> SensorInfo:
        if not isinstance(tank := robot.surroundings.map, Tank):
            raise SettingError(("type",), "needs water. Set `physics: aquatic`, and give a `tank`.")
        return SensorInfo([Column("depth", "m", 0, tank.depth, noise=params.noise)])

    def setup(self) -> None:
        assert isinstance(self.world.map, Tank)
        self._surface = self.world.map.depth

    def sense(self, out: np.ndarray) -> None:
        out[:, 0] = self._surface - self.world.bodies.z[self.group.rows]
        if self.params.noise:
            out += self.rng.normal(0, self.params.noise, out.shape)

    def refresh(self) -> None:
        self.sample()
