from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.errors import check_known
from sim_node.core.params import Fraction, NonNegative, Positive
from sim_node.core.state import Array
from sim_node.engine.kernels.sensors.body import charge_battery, draw_current
from sim_node.engine.placement import inside
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import Sensor


class Battery(Sensor):
    """Reads the charge left (0 to 1), volts, and amperes (negative while draining). Running flat stops nothing."""

    class Params(Sensor.Params):
        capacity: Positive = Field(2.0, description="The battery's capacity, in ampere hours.")
        voltage: Positive = Field(
            12.0,
            description="The voltage at half charge, in volts. It is 10% higher when full and 10% lower when empty.",
        )
        charge: Fraction = Field(1.0, description="The charge at the start, from 0 to 1.")
        idle_current: NonNegative = Field(0.5, description="The current drawn at rest, in amperes.")
        drive_current: NonNegative = Field(
            2.0, description="The further current drawn for each m/s at which the body's rim moves, in amperes."
        )
        charger: str | None = Field(None, description="The name of a zone in which the battery charges.")
        charge_current: NonNegative = Field(2.0, description="The charging current in that zone, in amperes.")

    params: Params
    many_worlds = True

    @classmethod
    def describe_output(cls, params: Params, robot: RobotInfo) -> SensorInfo:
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
