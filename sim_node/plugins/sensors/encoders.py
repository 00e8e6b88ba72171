from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from sim_node.core.errors import SettingError
from sim_node.core.state import Array
from sim_node.engine.kernels.sensors.body import integrate
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import Sensor


class Encoders(Sensor):
    """Wheel encoders. The first row holds each wheel's angle in radians, and the second its speed in rad/s."""

    many_worlds = True

    @classmethod
    def describe_output(cls, params: Sensor.Params, robot: RobotInfo) -> SensorInfo:
        # A robot that is being built from wheels may have none yet.
        if not (wheels := robot.drive.wheels) and not hasattr(robot.drive_spec.params, "wheels"):
            raise SettingError((), "needs a drive with wheels. Remove this sensor.")
        lever = max((float(np.hypot(wheel.x, wheel.y)) for wheel in wheels), default=0.0)
        top = robot.top_speed_at(lever) / min((wheel.radius for wheel in wheels), default=1.0)
        top += robot.tick_speed
        columns = [
            Column("angle", "rad", width=len(wheels), max_rate=top),
            Column("speed", "rad/s", -top, top, len(wheels)),
        ]
        joints = [wheel.joint for wheel in wheels]
        return SensorInfo(columns, "joint_state", shape=(2, len(wheels)), details={"joints": joints})

    def arrays(self) -> Mapping[str, Array]:
        return {"angle": Array(self.reading().shape[1:])}

    def track(self) -> None:
        if (odometry := self.drive.odometer).params.ticks:
            self.state.angle = odometry.counted_angles()
        else:
            integrate(self.drive.wheel_speeds(), self.dt, self.state.angle)

    def sense(self, out: np.ndarray) -> None:
        out[:, 0], out[:, 1] = self.state.angle, self.drive.wheel_speeds()
