"""The contract of a sensor."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.state import Array
from sim_node.drives.base import Drive
from sim_node.world.plugin import GroupPlugin
from sim_node.world.scene import Scene
from sim_node.world.world import World


class Sensor(GroupPlugin):
    """Implement `reading` and `sense`. Over ROS a sensor of one's own is a Float32MultiArray."""

    class Params(kinds.Params):
        rate: kinds.Rate | None = Field(None, description="Readings a second; every step if absent.")
        best_effort: bool = Field(False, description="Publish without reliability, as some drivers do.")

    # Whether a scan-driven node answers this sensor, so that lockstep waits after it.
    prompts_reply: ClassVar[bool] = False

    def __init__(self, params: Any, world: World, name: str, drive: Drive) -> None:
        super().__init__(params, world, f"{drive.group.name}/sensors/{name}", drive.group)
        self.name, self.drive = name, drive
        self.schedule = world.clock.at_rate(params.rate)
        declared = {
            "values": self.reading(),
            "tick": Array((), np.int64),  # when each robot's reading was taken
            "fresh": Array((), np.bool_, True),  # whether the last one due was delivered
        }
        self.output = world.state.declare(f"{self.path}/output", declared, self.group.name, self.group.count)

    def reading(self) -> Array:
        """The shape and type of one robot's reading."""
        raise NotImplementedError

    def sense(self, out: np.ndarray) -> None:
        """Fill `out` (robots, *shape) from the world as it stands."""
        raise NotImplementedError

    def track(self) -> None:
        """Called after every step, due or not, for sensors that add something up."""

    def take(self) -> None:
        """Take the reading that is due."""
        self.sense(self.output.values)

    def refresh(self) -> None:
        """Look again after a teleport, spawn or delete, if that changes the reading."""

    def read(self) -> np.ndarray:
        """The latest readings. The array is the sensor's own and changes with the next ones."""
        return self.output.values

    def read_rows(self, indices: np.ndarray) -> np.ndarray:
        """The latest readings of some members only, for sensors that can save work by that."""
        return self.read()[indices]


class MountedParams(Sensor.Params):
    mount: kinds.Pose = Field((0.0, 0.0, 0.0), description="x, y and yaw on the body.")
    height: kinds.Number | None = Field(None, description="m above base_link, for TF; half the body if absent.")
    frame: kinds.TopicName | None = Field(None, description="The TF frame; NAME_link if absent.")


class RaySensor(Sensor):
    """A sensor that casts its rays only if someone reads them.

    It keeps the scene of the tick that was due, and its noise depends on that tick alone, so that
    reading late, or never, changes nothing.
    """

    _waiting: tuple[Scene, int] | None = None

    def cast(self, scene: Scene, tick: int, out: np.ndarray) -> None:
        raise NotImplementedError

    def take(self) -> None:
        self._waiting = self.world.scene(), self.world.clock.tick

    def refresh(self) -> None:
        self.take()

    def read(self) -> np.ndarray:
        if self._waiting:
            self.cast(*self._waiting, self.output.values)
            self._waiting = None
        return self.output.values
