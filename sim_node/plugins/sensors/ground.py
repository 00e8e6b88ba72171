from __future__ import annotations

import numpy as np
from pydantic import Field

from sim_node.core.params import Point
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import Sensor


class Ground(Sensor):
    """The colour of the floor, or of a painted zone. Reads red, green and blue from 0 to 1."""

    class Params(Sensor.Params):
        offset: Point = Field((0.0, 0.0), description="The sensor's x and y on the body, in metres.")

    params: Params
    many_worlds = True

    @classmethod
    def describe_output(cls, params: Params, robot: RobotInfo) -> SensorInfo:
        return SensorInfo([Column(name, "", 0, 1) for name in ("red", "green", "blue")], "color", dtype="float32")

    def sense(self, out: np.ndarray) -> None:
        pose, (x, y) = self.world.bodies.pose[self.group.rows], self.params.offset
        points = pose[:, :2]
        if x or y:
            cos, sin = np.cos(pose[:, 2]), np.sin(pose[:, 2])
            points = points + np.column_stack([cos * x - sin * y, sin * x + cos * y])
        colors = self.world.floor.colors(points)
        for paint in self.world.floor_marks:
            paint(self.group.rows, points, colors)
        np.divide(colors, 255, out=out)

    def refresh(self) -> None:
        self.sample()
