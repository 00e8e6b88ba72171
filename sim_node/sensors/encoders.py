from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from sim_node.core.errors import SettingError
from sim_node.core.state import Array
from sim_node.drives.base import Drive, WheeledDrive
from sim_node.sensors.base import Sensor
from sim_node.world.world import World


class Encoders(Sensor):
    """Wheel joints. Reads (2, wheels): angles in radians, then speeds in rad/s."""

    def __init__(self, params: Any, world: World, name: str, drive: Drive) -> None:
        if not isinstance(drive, WheeledDrive):
            raise SettingError((), "needs a drive with wheels. Remove this sensor.")
        self.wheels = drive
        super().__init__(params, world, name, drive)

    def reading(self) -> Array:
        return Array((2, len(self.wheels.wheel_names)))

    def arrays(self) -> Mapping[str, Array]:
        return {"angle": Array((len(self.wheels.wheel_names),))}

    def track(self) -> None:
        self.state.angle += self.wheels.wheel_speeds() * self.dt

    def sense(self, out: np.ndarray) -> None:
        out[:, 0], out[:, 1] = self.state.angle, self.wheels.wheel_speeds()
