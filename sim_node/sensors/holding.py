from __future__ import annotations

import numpy as np
from pydantic import Field

from sim_node.actuators.gripper import NOTHING, Gripper
from sim_node.core.errors import SettingError, suggest
from sim_node.core.state import Array
from sim_node.sensors.base import Sensor


class Holding(Sensor):
    """Reads (1,) whether a gripper holds something."""

    class Params(Sensor.Params):
        gripper: str = Field("gripper", description="The actuator's name.")

    def reading(self) -> Array:
        return Array((1,), np.bool_)

    def link(self) -> None:
        grippers, name = (
            {each.name: each for each in self.world.plugins_of(Gripper, self.group.name)},
            self.params.gripper,
        )
        if name not in grippers:
            raise SettingError(("gripper",), f"the group has no gripper '{name}'. {suggest(name, grippers)}")
        self._gripper = grippers[name]

    def sense(self, out: np.ndarray) -> None:
        out[:, 0] = self._gripper.state.held[:, 0] != NOTHING
