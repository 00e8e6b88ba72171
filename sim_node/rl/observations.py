"""Observations that need nothing but sensors."""

from __future__ import annotations

import numpy as np
from gymnasium import spaces
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import check_known
from sim_node.rl.bounds import reading_bounds
from sim_node.rl.plugins import Observation
from sim_node.rl.ranging import ranging_sensor


class Sensors(Observation):
    """A dict of readings by sensor name, and `odom`, in SI units."""

    class Params(kinds.Params):
        names: list[str] | None = Field(None, min_length=1, description="Which; all if absent.")

    def setup(self) -> None:
        known = list(self.agents.crew.readings)
        self._names: list[str] = self.params.names or known
        for name in self._names:
            check_known(("names",), "sensor", name, known)

    def space(self) -> spaces.Space:
        bounds = {name: np.array(reading_bounds(self.agents, name), np.float32) for name in self._names}
        return spaces.Dict({name: spaces.Box(low, high) for name, (low, high) in bounds.items()})

    def observe(self) -> dict[str, np.ndarray]:
        return {name: self.agents.read(name) for name in self._names}


class Ranges(Observation):
    """One lidar's or ring's distances as shares of its range, and 1 for a miss."""

    class Params(kinds.Params):
        sensor: str | None = Field(None, description="Its name; the group's first if absent.")

    def setup(self) -> None:
        self._name = ranging_sensor(self.agents.robots, self.params.sensor)
        self._sensor = self.agents.robots.sensors[self._name]

    def space(self) -> spaces.Space:
        return spaces.Box(0, 1, self._sensor.angles.shape)

    def observe(self) -> np.ndarray:
        return self.agents.read(self._name) / np.float32(self._sensor.range_max)
