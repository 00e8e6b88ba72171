from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core.model import Body
from sim_node.core.params import Size
from sim_node.plugins.drives.base import Drive, TurningParams, named_wheels
from sim_node.plugins.info import WheelInfo


class Differential(Drive):
    """Two driven wheels on one axle. Commands are speed (m/s) and turn rate (rad/s)."""

    class Params(TurningParams):
        track: Size | None = Field(None, description="m between the wheels; 1.6 radii if absent.")

    command_fields = ("speed", "turn_rate")
    many_worlds = True

    @classmethod
    def limits(cls, params: Any) -> tuple[float, ...]:
        return params.max_speed, params.max_turn_rate

    @classmethod
    def change_limits(cls, params: Any) -> tuple[float | None, ...]:
        return params.max_acceleration, params.max_turn_acceleration

    @classmethod
    def to_twist(cls, params: Any, commands: np.ndarray, twist_out: np.ndarray) -> None:
        twist_out[:, 0], twist_out[:, 2] = commands[:, 0], commands[:, 1]

    @classmethod
    def from_twist(cls, params: Any, twist: np.ndarray) -> np.ndarray:
        return twist[:, [0, 2]]

    @classmethod
    def describe_wheels(cls, params: Any, body: Body) -> Sequence[WheelInfo]:
        half_track = (params.track or 1.6 * body.inradius) / 2
        return named_wheels(params, body, {"wheel_left": (0, half_track, 0), "wheel_right": (0, -half_track, 0)})
