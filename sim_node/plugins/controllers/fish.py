"""What the fish behaviours share."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.errors import SettingError
from sim_node.engine.kernels.sensors.vision import GROUP, HEADING
from sim_node.plugins.controllers.base import Controller
from sim_node.plugins.controllers.leds import parse_leds
from sim_node.plugins.drives.fins import Fins
from sim_node.plugins.sensors.depth import Depth
from sim_node.plugins.sensors.vision import Vision

BODY_LENGTH = 0.13  # m


class FishController(Controller):
    """A base for fish behaviours, which work alike on parsed neighbours and on raw LEDs."""

    class Params(Controller.Params):
        sensor: str = Field("neighbours", description="The name of the vision sensor that sees the other fish.")
        depth_sensor: str = Field("depth", description="The name of the sensor that measures the depth.")

    params: Params

    def setup(self) -> None:
        if not issubclass(self.robots.drive, Fins):
            raise SettingError(("type",), "works fins. Give the group `profile: bluebot`.")
        self._vision = self.sensor_of("sensor", Vision)
        self.sensor_of("depth_sensor", Depth)

    def depth(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        return readings[self.params.depth_sensor][:, 0]

    def neighbours(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        """(n, slots, 5) as a vision sensor parses them. From raw LEDs, everyone is of group 0."""
        seen = readings[self.params.sensor]
        if self._vision.output == "neighbours":
            return seen
        parsed = np.zeros((len(seen), self._vision.slots, 5))
        parsed[:, :, GROUP] = -1
        for slots, directions, depth in zip(parsed, seen, self.depth(readings)):
            found = parse_leds(directions, depth)[: len(slots)]
            slots[: len(found), :GROUP], slots[: len(found), GROUP] = found, 0
        return parsed


def lennard_jones(neighbours: np.ndarray, target: float) -> np.ndarray:
    """(n, 3) the mean pull toward those further off than the target distance, and away from nearer ones."""
    seen, offset = neighbours[:, :, GROUP] >= 0, neighbours[:, :, :HEADING]
    distance = np.clip(np.sqrt(np.einsum("nsk,nsk->ns", offset, offset)), 1e-3, target + 2 * BODY_LENGTH)
    cube = (target / distance) ** 2 * (target / distance)
    pull = seen * (120 / distance) * cube * cube * (1 - cube * cube)
    return np.einsum("ns,nsk->nk", pull, offset) / np.maximum(seen.sum(axis=1, keepdims=True), 1)


def mean_heading(neighbours: np.ndarray, among: np.ndarray) -> np.ndarray:
    """(n,) the circular mean of the relative headings in the slots that are marked."""
    return np.angle((among * np.exp(1j * neighbours[:, :, HEADING])).sum(axis=1))


def pectorals(turn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The right and the left fin, for a strength that is positive for a turn to the left."""
    return turn.clip(0), (-turn).clip(0)


def homing(toward: np.ndarray, dorsal: np.ndarray) -> np.ndarray:
    """(n, 4) fins that swim along vectors (n, 3), harder for longer ones. On the level, the dorsal stays as it is."""
    bearing = np.degrees(np.arctan2(toward[:, 1], toward[:, 0]))
    pitch, off = np.degrees(np.arctan2(toward[:, 2], np.hypot(toward[:, 0], toward[:, 1]))), np.abs(bearing)
    caudal = np.minimum(0.5 + np.linalg.norm(toward, axis=1) / 250, 1) * (off < 35)
    right, left = np.where(off > 155, 1.5, pectorals(np.sign(bearing) * (0.5 + off / 155) * (off >= 10)))
    return np.column_stack([np.where(np.abs(pitch) > 1, pitch < 0, dorsal), caudal, right, left])
