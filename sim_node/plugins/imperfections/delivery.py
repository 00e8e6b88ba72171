"""When a sensor's readings arrive, and how they are stamped."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from sim_node.core.state import Array
from sim_node.plugins.draws import PerRobot, largest
from sim_node.plugins.faults.base import SensorFault
from sim_node.plugins.sensors.base import Sensor, timing_of


class Delivery(SensorFault):
    """Holds each reading back for its latency. Meanwhile the sensor's output is the one that arrived last."""

    def __init__(self, sensor: Sensor) -> None:
        self._timing, path = timing_of(sensor.params), f"{sensor.path}/delivery"
        super().__init__(
            SensorFault.Params(sensor=sensor.name), sensor.world, path, sensor.drive, {sensor.name: sensor}
        )
        self._own = PerRobot(self._timing, self, self._timing._fields, sensor.path)
        self._sensor, self._rows = sensor, np.arange(self.group.count)
        self.setup()

    def arrays(self) -> Mapping[str, Array]:
        reading, longest = self.sensor.reading(), round(largest(self._timing.latency) / self.dt)
        slots = 2 + math.ceil(longest / self.sensor.schedule.period)
        return {
            "values": Array((slots, *reading.shape), reading.dtype),
            "tick": Array((slots,), np.int64),
            "fresh": Array((slots,), np.bool_),
            "arrival": Array((slots,), np.int64, -1),  # the tick on which each is let through
        }

    def after_sensing(self, sensor: Sensor) -> None:
        if sensor is not self._sensor:
            return
        line, now, output = self.state, self.world.clock.tick, sensor.output
        # A robot that has just been placed must have something to read, so its first reading comes at once.
        wait = np.rint(self._own.latency / self.dt).astype(np.int64) * (line.arrival.max(axis=1) >= 0)
        oldest = self._rows, line.arrival.argmin(axis=1)
        line.values[oldest], line.tick[oldest], line.fresh[oldest] = sensor.read(), output.tick, output.fresh
        line.arrival[oldest] = now + wait
        self._show(self._rows)

    def deliver(self) -> None:
        """Call on every step, once the readings have been taken."""
        if len(due := np.flatnonzero((self.state.arrival == self.world.clock.tick).any(axis=1))):
            self._show(due)

    def _show(self, rows: np.ndarray) -> None:
        line, output = self.state, self._sensor.output
        newest = rows, np.where(line.arrival <= self.world.clock.tick, line.arrival, -1)[rows].argmax(axis=1)
        output.values[rows], output.tick[rows] = line.values[newest], line.tick[newest]
        output.fresh[rows], output.arrival[rows] = line.fresh[newest], line.arrival[newest]
        output.stamp_offset = self._own.stamp_latency - self._sensor.began_before(output.tick)
