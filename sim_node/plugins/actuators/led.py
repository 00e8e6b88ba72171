from __future__ import annotations

import numpy as np

from sim_node.core.params import Params
from sim_node.core.state import Array
from sim_node.plugins.actuators.base import Actuator


class Led(Actuator):
    """A light: red, green and blue from 0 to 1. While lit it is the robot's colour, to sensors and in pictures."""

    many_worlds = True

    @classmethod
    def setting(cls, params: Params) -> Array:
        return Array((3,))

    def arrays(self) -> dict[str, Array]:
        return {"shown": Array((3,))}

    def act(self) -> None:
        if not np.array_equal(self.value, self.state.shown):
            self.state.shown = self.value
            light = np.rint(255 * np.nan_to_num(self.value).clip(0, 1))
            self.world.bodies.color[self.group.rows] = np.where(
                light.any(axis=1)[:, None], light, self.group.body.color
            )
