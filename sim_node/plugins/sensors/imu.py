from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core.params import NonNegative, Number
from sim_node.core.state import Array
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import MountedParams, Sensor, placement

# Standard deviations of noise that a bound leaves room for.
SIGMAS = 5


def _rotated(vectors: np.ndarray, angle: np.ndarray | float) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.column_stack([cos * vectors[:, 0] - sin * vectors[:, 1], sin * vectors[:, 0] + cos * vectors[:, 1]])


class Imu(Sensor):
    """Reads yaw (rad, from where the robot first faced), yaw rate (rad/s), and x and y acceleration (m/s2)."""

    class Params(MountedParams):
        gyro_noise: NonNegative = Field(0.0, description="Standard deviation in rad/s.")
        gyro_bias: Number = Field(0.0, description="rad/s, which also builds up in the yaw.")
        acceleration_noise: NonNegative = Field(0.0, description="Standard deviation in m/s2.")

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

    def track(self) -> None:
        state, twist = self.state, self.world.bodies.twist[self.group.rows]
        lever = np.array([-self.params.mount[1], self.params.mount[0]])
        velocity, earlier = (motion[:, :2] + motion[:, 2:] * lever for motion in (twist, state.twist))
        state.acceleration_sum += (velocity - earlier) / self.dt + twist[:, 2:] * _rotated(velocity, math.pi / 2)
        state.steps += 1
        state.yaw += (twist[:, 2] + self.params.gyro_bias) * self.dt
        state.twist = twist

    def sense(self, out: np.ndarray) -> None:
        state, params = self.state, self.params
        out[:, 0] = (state.yaw + params.mount[2] + math.pi) % math.tau - math.pi
        out[:, 1] = state.twist[:, 2] + params.gyro_bias
        # The mean since the last reading, so that no jolt between two readings is lost.
        out[:, 2:] = _rotated(state.acceleration_sum / np.maximum(state.steps, 1)[:, None], -params.mount[2])
        if params.upside_down:
            out[:, [1, 3]] *= -1
        state.acceleration_sum[:] = state.steps[:] = 0
        if params.gyro_noise or params.acceleration_noise:
            spread = (params.gyro_noise, params.acceleration_noise, params.acceleration_noise)
            out[:, 1:] += self.rng.standard_normal((len(out), 3)) * spread
