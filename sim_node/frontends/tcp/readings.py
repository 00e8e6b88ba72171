"""The `sensors` feed."""

from __future__ import annotations

import numpy as np

from sim_node.frontends.tcp.beings import Beings
from sim_node.frontends.tcp.feeds import Table
from sim_node.frontends.tcp.scaling import scaled
from sim_node.frontends.tcp.wire import encode, reals


class ReadingsTable(Table[str]):
    """A row for each being that has sensors."""

    def __init__(self, beings: Beings) -> None:
        self._fleets = [members[0].fleet for members in beings.groups.values() if members and members[0].fleet.sensors]
        self._beings = [being for fleet in self._fleets for being in beings.groups[fleet.group.name]]
        self._values: dict[str, np.ndarray] = {}  # (robots, values) by the sensor's path
        super().__init__([being.name for being in self._beings])

    def look(self) -> np.ndarray:
        changed, start = np.zeros(len(self.keys), np.bool_), 0
        for fleet in self._fleets:
            for sensor in fleet.sensors.values():
                now = scaled(fleet, sensor)
                changed[start : start + len(now)] |= (now != self._values.get(sensor.path, np.nan)).any(axis=1)
                self._values[sensor.path] = now
            start += fleet.group.count
        return changed

    def spell(self, row: int) -> bytes:
        name, fleet, member = self._beings[row]
        sensors = {own: reals(self._values[sensor.path][member].tolist()) for own, sensor in fleet.sensors.items()}
        return encode("sensoroutput", being=name, sensors=sensors)
