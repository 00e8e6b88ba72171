from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core.params import NonNegative, Number
from sim_node.core.state import Array
from sim_node.engine.kernels.body_sensors import read_imu, track_imu
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import MountedParams, Sensor, placement

# Standard deviations of noise that a bound leaves room for.
SIGMAS = 5


class Imu(Sensor):
    """Reads yaw (rad, from where the robot first faced), yaw rate (rad/s), and x and y acceleration (m/s2)."""

    class Params(MountedParams):
        gyro_noise: NonNegative = Field(0.0, description="The standard deviation of the yaw rate's error, in rad/s.")
        gyro_bias: Number = Field(
            0.0, description="A constant error of the yaw rate, in rad/s, which also builds up in the yaw."
        )
        acceleration_noise: NonNegative = Field(
            0.0, description="The standard deviation of the acceleration's error, in m/s^2."
        )

    many_worlds = True

    @classmethod
    def describe_output(cls, params: Any, robot: RobotInfo) -> SensorInfo:
        spin = robot.top_speeds[1] + abs(params.gyro_bias) + SIGMAS * params.gyro_noise
        jolt = (
            robot.top_speed_at(robot.radius) * (2 / robot.dt + robot.top_speeds[1]) + SIGMAS * params.acceleration_noise
        )
        columns = [
            Column("yaw", "rad", -math.pi, math.pi),
            Column("yaw_rate", "rad/s", -spin, spin, noise=params.gyro_noise),
            *(Column(f"acceleration_{axis}", "m/s2", -jolt, jolt, noise=params.acceleration_noise) for axis in "xy"),
        ]
        return SensorInfo(columns, "imu", **placement(params))

    def arrays(self) -> Mapping[str, Array]:
        return {"yaw": Array(), "twist": Array((3,)), "acceleration_sum": Array((2,)), "steps": Array()}

    def setup(self) -> None:
        state, yaw = self.state, self.params.mount[2]
        self._twist, self._mount = self.world.bodies.twist[self.group.rows], np.array([yaw, np.cos(-yaw), np.sin(-yaw)])
        self._sums = state.twist, state.acceleration_sum, state.steps, state.yaw

    def track(self) -> None:
        params = self.params
        track_imu(self._twist, params.mount[0], params.mount[1], params.gyro_bias, self.dt, *self._sums)

    def sense(self, out: np.ndarray) -> None:
        params = self.params
        # The mean since the last reading, so that no jolt between two readings is lost.
        read_imu(self._mount, params.gyro_bias, *self._sums, out)
        if params.upside_down:
            out[:, [1, 3]] *= -1
        if params.gyro_noise or params.acceleration_noise:
            spread = (params.gyro_noise, params.acceleration_noise, params.acceleration_noise)
            out[:, 1:] += self.rng.standard_normal((len(out), 3)) * spread
