from __future__ import annotations

import numpy as np
from pydantic import Field

from sim_node.core.errors import SettingError, suggest
from sim_node.core.params import Count
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import Sensor


class Landmarks(Sensor):
    """Sees a group of marks through walls, at any distance.

    It reads a row for each mark, with its distance in metres and its bearing in radians.
    """

    class Params(Sensor.Params):
        group: str = Field("landmark", description="The name of the group of marks that it sees.")
        nearest: Count = Field(
            1, ge=1, le=1000, description="How many marks it reports, nearest first. Spare rows read zero."
        )
        by_index: bool = Field(
            False, description="Whether it reports the group's first marks in their own order, in place of the nearest."
        )

    params: Params

    @classmethod
    def describe_output(cls, params: Params, robot: RobotInfo) -> SensorInfo:
        return SensorInfo([Column("distance", "m"), Column("bearing", "rad")], rows=params.nearest)

    def setup(self) -> None:
        name, groups = self.params.group, self.world.model.groups
        if name not in groups or name == self.group.name:
            hint = suggest(name, set(groups) - {self.group.name})
            raise SettingError(("group",), f"there is no other group '{name}'. {hint}")
        self._marks = self.world.bodies.pose[groups[name].rows]

    def sense(self, out: np.ndarray) -> None:
        pose, wanted = self.world.bodies.pose[self.group.rows], self.params.nearest
        dx, dy = self._marks[:, 0] - pose[:, :1], self._marks[:, 1] - pose[:, 1:2]
        squared = dx * dx + dy * dy
        if self.params.by_index:
            chosen = np.s_[:, :wanted]
        else:
            order = (
                squared.argmin(axis=1)[:, None]
                if wanted == 1 and squared.size
                else squared.argsort(axis=1, kind="stable")
            )
            chosen = np.arange(len(pose))[:, None], order[:, :wanted]  # type: ignore[assignment]
        seen = min(wanted, len(self._marks))
        out[:, seen:] = 0
        out[:, :seen, 0] = np.sqrt(squared[chosen])
        out[:, :seen, 1] = (np.arctan2(dy[chosen], dx[chosen]) - pose[:, 2:] + np.pi) % (2 * np.pi) - np.pi

    def refresh(self) -> None:
        self.sample()
