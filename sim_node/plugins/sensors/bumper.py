from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.params import Count, Number, Positive
from sim_node.core.state import Array
from sim_node.engine.kernels.physics.contacts import SECTORS
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import Sensor


class Bumper(Sensor):
    """Contact switches round the body.

    It reads a boolean for each switch, in anticlockwise order, which is true if the switch has been touched since the
    last reading.
    """

    class Params(Sensor.Params):
        fov: Positive = Field(
            math.tau, le=math.tau + 0.02, description="The arc of the body's rim that the bumper covers, in radians."
        )
        bearing: Number = Field(
            0.0, description="The direction of the middle of that arc, in radians from straight ahead."
        )
        zones: Count = Field(
            1, ge=1, le=SECTORS // 2, description="The number of switches, which share the arc equally."
        )

    params: Params
    many_worlds = True

    @classmethod
    def describe_output(cls, params: Params, robot: RobotInfo) -> SensorInfo:
        return SensorInfo([Column("pressed", "", 0, 1, params.zones)], "switch", dtype="bool")

    def arrays(self) -> Mapping[str, Array]:
        return {"touched": Array((), np.uint32)}

    def setup(self) -> None:
        params = self.params
        width = params.fov / params.zones
        middles = params.bearing - params.fov / 2 + width * (np.arange(params.zones) + 0.5)
        apart = (np.arange(SECTORS) * math.tau / SECTORS - middles[:, None] + math.pi) % math.tau - math.pi
        covered = np.abs(apart) <= max(width, math.tau / SECTORS) / 2 + 1e-3
        self._sectors = (covered << np.arange(SECTORS)).sum(axis=1).astype(np.uint32)

    def track(self) -> None:
        self.state.touched |= self.world.bodies.contact[self.group.rows, 1]

    def sense(self, out: np.ndarray) -> None:
        self.track()
        out[:] = self.state.touched[:, None] & self._sectors
        self.state.touched[:] = 0
