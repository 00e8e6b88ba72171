from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.errors import SettingError
from sim_node.core.params import Fraction, Positive, Speed
from sim_node.core.state import Array
from sim_node.plugins.controllers.base import Controller
from sim_node.plugins.sensors.ground import Ground


class FollowLine(Controller):
    """Follows a dark line with two ground sensors. If both lose it, the robot turns toward where it was last seen."""

    class Params(Controller.Params):
        left: str = Field("left", description="The name of the ground sensor over the line's left edge.")
        right: str = Field("right", description="The name of the ground sensor over the line's right edge.")
        speed: Speed = Field(0.2, description="The forward speed while the robot is on the line, in m/s.")
        gain: Positive = Field(
            2.0, description="The turn rate when one sensor sees black and the other white, in rad/s."
        )
        lost_below: Fraction = Field(
            0.1, description="The darkness, from 0 for white to 1 for black, below which a sensor has lost the line."
        )

    params: Params
    many_worlds = True
    main_metrics = ("laps", "best_lap")

    def arrays(self) -> Mapping[str, Array]:
        return {"side": Array(fill=1)}  # where the line was last: 1 for the left, -1 for the right

    def setup(self) -> None:
        left, right = (self.sensor_of(key, Ground).offset[1] for key in ("left", "right"))
        if left <= right:
            problem = (
                f"is at y = {left:g}, which is not left of the other sensor at {right:g}. Give it a larger `offset`."
            )
            raise SettingError(("left",), problem)

    def act(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        params, memory = self.params, self.memory
        left, right = (1 - readings[name].mean(axis=1) for name in (params.left, params.right))
        is_lost = np.maximum(left, right) < params.lost_below
        memory.side = np.where(is_lost | (left == right), memory.side, np.sign(left - right))
        turn = np.where(is_lost, memory.side, left - right)
        return self.robots.commands_for(np.where(is_lost, 0, params.speed), params.gain * turn)
