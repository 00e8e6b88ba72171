from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from sim_node.core.state import Array
from sim_node.plugins.faults.base import SensorFault
from sim_node.plugins.sensors.base import Sensor


class SensorDropout(SensorFault):
    """The sensor falls silent: nothing is published, and in process the last reading stays."""

    def arrays(self) -> Mapping[str, Array]:
        return {"values": self.sensor.reading(), "tick": Array((), np.int64)}

    def after_sensing(self, sensor: Sensor) -> None:
        if sensor is not self.sensor:
            return
        values, output, kept = sensor.read(), sensor.output, self.state
        silent = self.affected()
        # A sensor that is out from its robot's start has no earlier reading to keep.
        stale = silent & (self.world.bodies.born[self.group.rows] < self.world.clock.tick)
        values[stale], output.tick[stale] = kept.values[stale], kept.tick[stale]
        output.fresh[silent] = False
        kept.values, kept.tick = values, output.tick
