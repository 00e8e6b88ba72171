from __future__ import annotations

import math

import numpy as np

from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import Sensor


class Pose(Sensor):
    """A perfect localizer. Reads x, y and yaw in the map frame."""

    many_worlds = True

    @classmethod
    def describe_output(cls, params: Sensor.Params, robot: RobotInfo) -> SensorInfo:
        return SensorInfo([Column("x", "m"), Column("y", "m"), Column("yaw", "rad", -math.pi, math.pi)], "pose")

    def sense(self, out: np.ndarray) -> None:
        out[:] = self.world.bodies.pose[self.group.rows]

    def refresh(self) -> None:
        self.sample()
