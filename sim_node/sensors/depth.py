from __future__ import annotations

import numpy as np
from pydantic import Field

from sim_node.core.errors import SettingError
from sim_node.core.params import NonNegative
from sim_node.core.state import Array
from sim_node.maps.tank import Tank
from sim_node.sensors.base import Sensor


class Depth(Sensor):
    """Reads (1,) metres below the surface."""

    class Params(Sensor.Params):
        noise: NonNegative = Field(0.0, description="Standard deviation in metres.")

    def reading(self) -> Array:
        return Array((1,))

    def setup(self) -> None:
        if not isinstance(self.world.map, Tank):
            raise SettingError(("type",), "needs water. Set `physics: aquatic`, and give a `tank`.")
        self._surface = self.world.map.depth
        self.reading_range = (0, self._surface)

    def sense(self, out: np.ndarray) -> None:
        out[:, 0] = self._surface - self.world.bodies.z[self.group.rows]
        if self.params.noise:
            out += self.rng.normal(0, self.params.noise, out.shape)

    def refresh(self) -> None:
        self.take()
