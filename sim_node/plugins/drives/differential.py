from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from sim_node.core.model import Body
from sim_node.core.params import Number, Size
from sim_node.plugins.drives.base import Drive, TurningParams, named_wheels
from sim_node.plugins.info import WheelInfo


class Differential(Drive):
    """Two, four or six driven wheels, on the left and the right. Commands are speed (m/s) and turn rate (rad/s)."""

    class Params(TurningParams):
        track: Size | None = Field(
            None,
            description="The distance between the left and right wheels, in metres. It is 1.6 times the body's radius "
            "if absent.",
        )
        axles: list[Number] = Field(
            [0.0],
            min_length=1,
            max_length=3,
            description="The x of each pair of wheels, in metres, front pair first. The robot turns about their "
            "middle.",
        )

    params: Params
    command_fields = ("speed", "turn_rate")
    many_worlds = True

    @classmethod
    def limits(cls, params: Params) -> tuple[float, ...]:
        return params.max_speed, params.max_turn_rate

    @classmethod
    def change_limits(cls, params: Params) -> tuple[float | None, ...]:
        return params.max_acceleration, params.max_turn_acceleration

    @classmethod
    def to_twist(cls, params: Params, commands: np.ndarray, twist_out: np.ndarray) -> None:
        twist_out[:, 0], twist_out[:, 2] = commands[:, 0], commands[:, 1]
        if pivot := sum(params.axles) / len(params.axles):
            twist_out[:, 1] = -pivot * commands[:, 1]

    @classmethod
    def from_twist(cls, params: Params, twist: np.ndarray) -> np.ndarray:
        return twist[:, [0, 2]]

    @classmethod
    def describe_wheels(cls, params: Params, body: Body) -> Sequence[WheelInfo]:
        half_track = (params.track or 1.6 * body.inradius) / 2
        names = [["wheel"], ["wheel_front", "wheel_rear"], ["wheel_front", "wheel_middle", "wheel_rear"]][
            len(params.axles) - 1
        ]
        sides = {"left": half_track, "right": -half_track}
        return named_wheels(
            params,
            body,
            {f"{axle}_{side}": (x, y, 0) for axle, x in zip(names, params.axles) for side, y in sides.items()},
        )
