from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core.model import Body
from sim_node.core.params import Positive, Size
from sim_node.plugins.drives.base import Drive, WheeledParams, named_wheels
from sim_node.plugins.info import WheelInfo


class Ackermann(Drive):
    """Steers like a car, about a rear axle at the body's origin. Commands are speed (m/s) and steering (rad)."""

    class Params(WheeledParams):
        wheelbase: Size = Field(0.3, description="m between the axles.")
        track: Size | None = Field(None, description="m between left and right wheels; 0.7 wheelbases if absent.")
        max_steering: Positive = Field(0.5, le=1.5, description="rad.")
        max_steering_rate: Positive | None = Field(None, description="rad/s; no limit if absent.")

    command_fields = ("speed", "steering")
    many_worlds = True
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

    @classmethod
    def describe_wheels(cls, params: Any, body: Body) -> Sequence[WheelInfo]:
        half_track = (params.track or 0.7 * params.wheelbase) / 2
        axles, sides = {"rear": 0, "front": params.wheelbase}, {"left": half_track, "right": -half_track}
        mounts = {f"wheel_{axle}_{side}": (x, y, 0) for axle, x in axles.items() for side, y in sides.items()}
        return named_wheels(params, body, mounts)

    def wheel_speeds(self) -> np.ndarray:
        # A steered wheel rolls along its own path, which is longer than its share of the forward speed.
        forward = super().wheel_speeds()
        sideways = self.state.odom_twist[:, [2]] * self._wheel_table[0] / self._wheel_table[3]
        return np.copysign(np.hypot(forward, sideways), forward)
