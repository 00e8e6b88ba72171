from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.params import NonNegative, Positive
from sim_node.core.state import Array
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import Sensor


class Energy(Sensor):
    """A store of energy, filled by energy items. Reads its level, and all that it has gained so far."""

    class Params(Sensor.Params):
        initial: NonNegative = Field(100.0, description="The energy level at the start.")
        capacity: Positive = Field(100.0, description="The most energy that the store holds.")
        drain: NonNegative = Field(0.0, description="The energy that the store loses in a second.")

    params: Params
    many_worlds = True

    @classmethod
    def describe_output(cls, params: Params, robot: RobotInfo) -> SensorInfo:
        return SensorInfo([Column("level"), Column("gained")])

    def arrays(self) -> Mapping[str, Array]:
        return {
            "level": Array(fill=min(self.params.initial, self.params.capacity)),
            "gained": Array(overall=np.add),
            "spent": Array(overall=np.add),
        }

    def give(self, index: int, offered: float) -> None:
        taken = min(offered, self.params.capacity - self.state.level[index])
        self.state.level[index] += taken
        self.state.gained[index] += taken

    def track(self) -> None:
        spent = np.minimum(self.state.level, self.params.drain * self.dt)
        self.state.level -= spent
        self.state.spent += spent

    def sense(self, out: np.ndarray) -> None:
        out[:, 0], out[:, 1] = self.state.level, self.state.gained

    def metrics(self) -> Mapping[str, float]:
        state = self.state
        return {
            "energy": state.level.sum(),
            "energy_gained": self.overall("gained"),
            "energy_spent": self.overall("spent"),
        }
