from __future__ import annotations

import numpy as np
from pydantic import Field

from sim_node.core.errors import SettingError
from sim_node.core.params import NonNegative
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import Sensor


class Depth(Sensor):
    """A pressure sensor for fish. Reads one number, the depth below the surface in metres."""

    class Params(Sensor.Params):
        noise: NonNegative = Field(0.0, description="The standard deviation of the reading's error, in metres.")

    params: Params

    @classmethod
    def describe_output(cls, params: Params, robot: RobotInfo) -> SensorInfo:
        if not (tank := robot.surroundings.map).depth:
            raise SettingError(("type",), "needs water. Set `physics: aquatic`, and give a `tank`.")
        return SensorInfo([Column("depth", "m", 0, tank.depth, noise=params.noise)])

    def sense(self, out: np.ndarray) -> None:
        out[:, 0] = self.world.map.depth - self.world.bodies.z[self.group.rows]
        if self.params.noise:
            out += self.params.noise * self.robot_rng.normal("noise", 1)

    def refresh(self) -> None:
        self.sample()
