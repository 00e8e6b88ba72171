from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.params import Positive
from sim_node.core.state import Array
from sim_node.plugins.faults.base import SensorFault
from sim_node.plugins.sensors.base import Sensor


class SensorLatency(SensorFault):
    """Readings arrive late, with the stamp of when they were taken."""

    class Params(SensorFault.Params):
        delay: Positive = Field(
            le=60, description="How late readings arrive, in seconds. It is rounded up to whole periods of the sensor."
        )

    def arrays(self) -> Mapping[str, Array]:
        reading = self.sensor.reading()
        slots = 1 + math.ceil(self.world.clock.ticks(self.params.delay) / self.sensor.schedule.period - 1e-9)
        return {
            "values": Array((slots, *reading.shape), reading.dtype),  # newest first
            "tick": Array((slots,), np.int64, -1),
            "delivered": Array((), np.int64, -1),  # the tick of the newest reading let through
        }

    def after_sensing(self, sensor: Sensor) -> None:
        if sensor is not self.sensor:
            return
        values, output, line = sensor.read(), sensor.output, self.state
        for history, newest in ((line.values, values), (line.tick, output.tick)):
            history[:, 1:] = history[:, :-1].copy()
            history[:, 0] = newest
        # Until the delay has filled, the last reading let through stands, and nothing is sent twice.
        slot = (line.tick >= line.delivered[:, None]).cumsum(axis=1).argmax(axis=1) * (line.delivered >= 0)
        late = np.flatnonzero(self.affected())
        values[late], output.tick[late] = line.values[late, slot[late]], line.tick[late, slot[late]]
        output.fresh[late] &= output.tick[late] > line.delivered[late]
        line.delivered = output.tick
