from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core.params import Positive, Size
from sim_node.drives.base import WheeledDrive, WheeledParams


class Ackermann(WheeledDrive):
    """Steers like a car, about a rear axle at the body's origin. Commands are speed (m/s) and steering (rad)."""

    class Params(WheeledParams):
        wheelbase: Size = Field(0.3, description="m between the axles.")
        track: Size | None = Field(None, description="m between left and right wheels; 0.7 wheelbases if absent.")
        max_steering: Positive = Field(0.5, le=1.5, description="rad.")
        max_steering_rate: Positive | None = Field(None, description="rad/s; no limit if absent.")

    command_fields = ("speed", "steering")
    wheel_names = ("wheel_rear_left", "wheel_rear_right", "wheel_front_left", "wheel_front_right")
    turns_on_spot = False

    @classmethod
    def limits(cls, params: Any) -> tuple[float, ...]:
        return params.max_speed, params.max_steering

    @classmethod
    def change_limits(cls, params: Any) -> tuple[float | None, ...]:
        return params.max_acceleration, params.max_steering_rate

    @classmethod
    def to_twist(cls, params: Any, commands: np.ndarray, twist_out: np.ndarray) -> None:
        twist_out[:, 0] = commands[:, 0]
        twist_out[:, 2] = commands[:, 0] * np.tan(commands[:, 1]) / params.wheelbase

    @classmethod
    def from_twist(cls, params: Any, twist: np.ndarray) -> np.ndarray:
        speed = twist[:, 0]
        steering = np.arctan2(np.sign(speed) * twist[:, 2] * params.wheelbase, np.abs(speed))
        return np.column_stack([speed, steering])

    def wheel_mounts(self) -> np.ndarray:
        wheelbase = self.params.wheelbase
        half_track = (self.params.track or 0.7 * wheelbase) / 2
        return np.array([[x, side * half_track, 0] for x in (0, wheelbase) for side in (1, -1)])

    def wheel_speeds(self) -> np.ndarray:
        # A steered wheel rolls along its own path, which is longer than its share of the forward speed.
        forward = super().wheel_speeds()
        sideways = self.state.odom_twist[:, [2]] * self.wheel_mounts()[:, 0] / self.wheel_radius
        return np.copysign(np.hypot(forward, sideways), forward)
