from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core.errors import check_known
from sim_node.core.params import Fraction, NonNegative, Positive
from sim_node.core.state import Array
from sim_node.engine.kernels.body_sensors import charge_battery, draw_current
from sim_node.engine.placement import inside
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import Sensor


class Battery(Sensor):
    """Reads the charge left (0 to 1), volts, and amperes (negative while draining). Empty, it stops nothing."""

    class Params(Sensor.Params):
        capacity: Positive = Field(2.0, description="Ampere hours.")
        voltage: Positive = Field(12.0, description="Volts when half full; 10% more when full, less when empty.")
        charge: Fraction = Field(1.0, description="The share that it starts with.")
        idle_current: NonNegative = Field(0.5, description="Amperes at rest.")
        drive_current: NonNegative = Field(2.0, description="Further amperes per m/s of the body's rim.")
        charger: str | None = Field(None, description="A zone in which it charges.")
        charge_current: NonNegative = Field(2.0, description="Amperes while in that zone.")

    many_worlds = True

    @classmethod
    def describe_output(cls, params: Any, robot: RobotInfo) -> SensorInfo:
        drain = params.idle_current + params.drive_current * robot.top_speed_at(robot.radius)
        columns = [
            Column("charge", "", 0, 1),
            Column("voltage", "V", 0.9 * params.voltage, 1.1 * params.voltage),
            Column("current", "A", -drain, params.charge_current),
        ]
        return SensorInfo(columns, "battery", details={"capacity": params.capacity})

    def arrays(self) -> Mapping[str, Array]:
        return {"charge": Array(fill=self.params.charge)}

    def setup(self) -> None:
        check_known(("charger",), "zone", self.params.charger, self.world.zones)
        self._amperes, self._radius = np.empty(self.group.count), float(self.group.body.radius)

    def _current(self) -> np.ndarray:
        params, current = self.params, self._amperes
        draw_current(self.drive.commanded_twist(), self._radius, params.idle_current, params.drive_current, current)
        if params.charger is not None:
            docked = inside(self.world.zones[params.charger], self.world.bodies.pose[self.group.rows])
            current[docked] = params.charge_current * (self.state.charge[docked] < 1)
        return current

    def track(self) -> None:
        charge_battery(self._current(), self.dt, self.params.capacity, self.state.charge)

    def sense(self, out: np.ndarray) -> None:
        out[:, 0] = self.state.charge
        out[:, 1] = self.params.voltage * (0.9 + 0.2 * self.state.charge)
        out[:, 2] = self._current()
