"""The contract of a fault."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import SettingError, suggest
from sim_node.engine.world import World
from sim_node.plugins.base import GroupPlugin
from sim_node.plugins.drives.base import Drive
from sim_node.plugins.sensors.base import Sensor


class Fault(GroupPlugin):
    """Stands between a group's sensors, commands and drive. One is built for each group that it applies to."""

    class Params(kinds.Params):
        robot: kinds.Name | None = Field(
            None, description="The name of the robot or group that has the fault. All robots have it if absent."
        )
        start: kinds.NonNegative = Field(0.0, description="The simulated time at which the fault begins, in seconds.")
        duration: kinds.Positive | None = Field(
            None, description="How long the fault lasts, in seconds. It lasts to the end if absent."
        )

    needs_wheels: ClassVar[bool] = False

    def __init__(self, params: Any, world: World, path: str, drive: Drive, sensors: Mapping[str, Sensor]) -> None:
        self.drive, self.sensors = drive, sensors
        super().__init__(params, world, path, drive.group)
        self._chosen = np.full(self.group.count, params.robot in (None, self.group.name))
        if params.robot in self.group.index_of:
            self._chosen[self.group.index_of[params.robot]] = True
        self._start = world.clock.ticks(params.start)
        self._end = self._start + world.clock.ticks(params.duration) if params.duration else np.inf

    def affected(self) -> np.ndarray:
        """(n,) which robots have the fault now."""
        return self._chosen & (self._start <= self.world.clock.tick < self._end)

    def lost(self, indices: np.ndarray) -> np.ndarray:
        """Which of the commands that are arriving for these robots never get there."""
        return np.zeros(len(indices), np.bool_)

    def before_drive(self, commands: np.ndarray) -> None:
        """May change the commands (n, k) that the drive is about to get."""

    def after_sensing(self, sensor: Sensor) -> None:
        """May change the output of a sensor that has just taken a reading."""


class SensorFault(Fault):
    class Params(Fault.Params):
        sensor: str = Field("scan", description="The name of the sensor that has the fault.")

    def setup(self) -> None:
        # A reading that a fault holds back no longer follows from the world.
        self.world.state.derived.discard(f"{self.sensor.path}/output/values")

    @property
    def sensor(self) -> Sensor:
        name = self.params.sensor
        if name not in self.sensors:
            problem = f"group '{self.drive.group.name}' has no sensor '{name}'. {suggest(name, self.sensors)}"
            raise SettingError(("sensor",), problem)
        return self.sensors[name]
