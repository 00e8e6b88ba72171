from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from sim_node.core.state import Array
from sim_node.faults.base import SensorFault
from sim_node.sensors.base import Sensor


class SensorDropout(SensorFault):
    """The sensor falls silent: nothing is published, and in process the last reading stays."""

    def arrays(self) -> Mapping[str, Array]:
        return {"values": self.sensor.reading(), "tick": Array((), np.int64)}

    def after_sensing(self, sensor: Sensor) -> None:
        if sensor is not self.sensor:
            return
        values, output, kept = sensor.read(), sensor.output, self.state
        silent = self.struck()
        # A sensor that is out from the start has no earlier reading to keep.
        if self.world.clock.tick:
            values[silent], output.tick[silent] = kept.values[silent], kept.tick[silent]
        output.fresh[silent] = False
        kept.values, kept.tick = values, output.tick
