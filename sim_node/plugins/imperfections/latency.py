"""When a sensor's readings arrive, whether they do, and how they are stamped."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sim_node.core.state import Array
from sim_node.plugins.base import GroupPlugin
from sim_node.plugins.imperfections.draws import RobotSettings, Window, largest_with, with_windows


class Latency(GroupPlugin):
    """Holds each reading back. Meanwhile the sensor's output is the newest that has arrived."""

    def __init__(self, sensor: Any, late: Sequence[Window], silent: Sequence[Window]) -> None:
        self._sensor, self._late, self._silent = sensor, late, silent
        super().__init__(sensor.params, sensor.world, f"{sensor.path}/delivery", sensor.group)
        self._drawn = RobotSettings(self.params, sensor, ("latency", "stamp_latency")).values
        # A reading that is held back no longer follows from the world.
        self.world.state.derived.discard(f"{sensor.path}/output/values")

    def arrays(self) -> Mapping[str, Array]:
        reading, longest = self._sensor.reading(), round(largest_with(self.params.latency, self._late) / self.dt)
        slots = 2 + math.ceil(longest / self._sensor.schedule.period)
        return {
            "values": Array((slots, *reading.shape), reading.dtype),
            "tick": Array((slots,), np.int64),  # on which each was taken
            "fresh": Array((slots,), np.bool_),
            "arrival": Array((slots,), np.int64, -1),  # the tick on which each is let through; -1 for an empty slot
        }

    def waits(self) -> np.ndarray:
        """(n,) ticks for which a reading that is taken now is held."""
        return np.rint(with_windows(self._drawn.latency, self._late) / self.dt).astype(np.int64)

    def hold(self) -> None:
        """Call when the sensor has taken a reading."""
        queue, output, count = self.state, self._sensor.output, self.group.count
        is_lost = with_windows(np.zeros(count), self._silent) > 0
        # A robot that has just been placed must have something to read, so its first reading comes at once.
        is_first = queue.arrival.max(axis=1) < 0
        wait, rows = self.waits() * ~is_first, np.flatnonzero(is_first | ~is_lost)
        oldest = rows, np.where(queue.arrival < 0, -1, queue.tick)[rows].argmin(axis=1)
        queue.values[oldest], queue.tick[oldest] = self._sensor.read()[rows], output.tick[rows]
        queue.fresh[oldest], queue.arrival[oldest] = (output.fresh & ~is_lost)[rows], self.world.clock.tick + wait[rows]
        self._show(np.arange(count))
        output.fresh[is_lost] = False

    def deliver(self) -> None:
        """Call on every step, once the readings have been taken."""
        if len(due := np.flatnonzero((self.state.arrival == self.world.clock.tick).any(axis=1))):
            self._show(due)

    def _show(self, rows: np.ndarray) -> None:
        """A reading that a later one has overtaken, as when a fault ends, is never shown."""
        queue, output = self.state, self._sensor.output
        has_arrived = (queue.arrival >= 0) & (queue.arrival <= self.world.clock.tick)
        newest = rows, np.where(has_arrived, queue.tick, -1)[rows].argmax(axis=1)
        output.values[rows], output.tick[rows] = queue.values[newest], queue.tick[newest]
        output.fresh[rows], output.arrival[rows] = queue.fresh[newest], queue.arrival[newest]
        output.stamp_offset = self._drawn.stamp_latency - self._sensor.began_before(output.tick)
