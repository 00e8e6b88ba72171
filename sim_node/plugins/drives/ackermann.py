from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from sim_node.core import limits
from sim_node.core import params as kinds
from sim_node.core.model import Body
from sim_node.core.params import Number, Positive, Size
from sim_node.engine.kernels.physics.single_track import single_track
from sim_node.plugins.drives.base import Drive, WheeledParams, named_wheels
from sim_node.plugins.info import WheelInfo


class Tyres(kinds.Params):
    grip: kinds.Positive = Field(
        1.0, le=10, description="The friction coefficient with the floor, which is the greatest acceleration in g."
    )
    front_stiffness: kinds.Positive = Field(
        4.7, le=100, description="The front tyres' sideways force for each radian of slip, divided by their load."
    )
    rear_stiffness: kinds.Positive = Field(
        5.5, le=100, description="The same for the rear tyres. If it is above the front's, the car understeers."
    )
    front_load: kinds.Fraction = Field(0.5, ge=0.1, le=0.9, description="The share of the weight on the front axle.")


class Ackermann(Drive):
    """Steers like a car, about its rear axle. Commands are speed (m/s) and steering (rad)."""

    class Params(WheeledParams):
        wheelbase: Size = Field(0.3, description="The distance between the front and rear axles, in metres.")
        track: Size | None = Field(
            None,
            description="The distance between the left and right wheels, in metres. It is 0.7 wheelbases if absent.",
        )
        max_steering: Positive = Field(0.5, le=1.5, description="The greatest steering angle, in radians.")
        max_steering_rate: Positive | None = Field(
            None, description="How fast the steering angle can change, in rad/s. There is no limit if absent."
        )
        rear_axle: Number = Field(
            0.0, ge=-limits.MAX_SIZE, le=limits.MAX_SIZE, description="The x of the rear axle on the body, in metres."
        )
        tyres: Tyres | None = Field(
            None,
            description="Gives the car tyres that can slide, as in the single-track model. Write {} for the defaults.",
        )

    params: Params
    command_fields = ("speed", "steering")
    many_worlds = True
    turns_on_spot = False

    @classmethod
    def limits(cls, params: Params) -> tuple[float, ...]:
        return params.max_speed, params.max_steering

    @classmethod
    def change_limits(cls, params: Params) -> tuple[float | None, ...]:
        return params.max_acceleration, params.max_steering_rate

    @classmethod
    def to_twist(cls, params: Params, commands: np.ndarray, twist_out: np.ndarray) -> None:
        twist_out[:, 0] = commands[:, 0]
        twist_out[:, 2] = commands[:, 0] * np.tan(commands[:, 1]) / params.wheelbase
        if params.rear_axle:
            twist_out[:, 1] = -params.rear_axle * twist_out[:, 2]

    @classmethod
    def from_twist(cls, params: Params, twist: np.ndarray) -> np.ndarray:
        speed = twist[:, 0]
        steering = np.arctan2(np.sign(speed) * twist[:, 2] * params.wheelbase, np.abs(speed))
        return np.column_stack([speed, steering])

    @classmethod
    def describe_wheels(cls, params: Params, body: Body) -> Sequence[WheelInfo]:
        half_track = (params.track or 0.7 * params.wheelbase) / 2
        axles, sides = (
            {"rear": params.rear_axle, "front": params.rear_axle + params.wheelbase},
            {"left": half_track, "right": -half_track},
        )
        mounts = {f"wheel_{axle}_{side}": (x, y, 0) for axle, x in axles.items() for side, y in sides.items()}
        return named_wheels(params, body, mounts)

    def apply(self, commands: np.ndarray) -> None:
        params, tyres = self.params, self.params.tyres
        if tyres is None:
            super().apply(commands)
            return
        # It goes on from how it really moved, so a wall stops it. Slip and wheel errors must not build up in that.
        twist = (
            self._moved if self.slip is None and not self.odometer.has_wheel_errors else self.state.wheel_twist
        ).copy()
        super().apply(commands)
        figures = (tyres.grip, tyres.front_stiffness, tyres.rear_stiffness, tyres.front_load)
        single_track(self.state.output, params.wheelbase, params.rear_axle, *figures, self.dt, twist)
        self.state.wheel_twist = twist
        self.roll(twist)

    def measure_wheels(self, twist_out: np.ndarray) -> None:
        """They do not show how the tyres slide."""
        twist_out[:] = 0
        self.to_twist(self.params, self.state.output, twist_out)

    def wheel_speeds(self) -> np.ndarray:
        # A steered wheel rolls along its own path, which is longer than its share of the forward speed.
        forward = super().wheel_speeds()
        sideways = self.state.odom_twist[:, [2]] * (self._wheel_table[0] - self.params.rear_axle) / self._wheel_table[3]
        return np.copysign(np.hypot(forward, sideways), forward)
