"""The `sensors` feed."""

from __future__ import annotations

import numpy as np

from sim_node.tcp.beings import Beings
from sim_node.tcp.feeds import Table
from sim_node.tcp.scaling import scaled
from sim_node.tcp.wire import encode, reals


class Readings(Table[str]):
    """A row for each being that has sensors."""

    def __init__(self, beings: Beings) -> None:
        self._crews = [members[0].crew for members in beings.groups.values() if members and members[0].crew.sensors]
        self._beings = [being for crew in self._crews for being in beings.groups[crew.group.name]]
        self._values: dict[str, np.ndarray] = {}  # (robots, values) by the sensor's path
        super().__init__([being.name for being in self._beings])

    def look(self) -> np.ndarray:
        changed, start = np.zeros(len(self.keys), np.bool_), 0
        for crew in self._crews:
            for sensor in crew.sensors.values():
                now = scaled(sensor)
                changed[start : start + len(now)] |= (now != self._values.get(sensor.path, np.nan)).any(axis=1)
                self._values[sensor.path] = now
            start += crew.group.count
        return changed

    def spell(self, row: int) -> bytes:
        name, crew, member = self._beings[row]
        sensors = {own: reals(self._values[sensor.path][member].tolist()) for own, sensor in crew.sensors.items()}
        return encode("sensoroutput", being=name, sensors=sensors)
