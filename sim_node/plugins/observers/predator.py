from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import SettingError, suggest
from sim_node.core.model import GroupModel
from sim_node.core.state import Array
from sim_node.maps.tank import Tank
from sim_node.plugins.observers.base import Observer

WAITING, ATTACKING, GONE = range(3)


class Predator(Observer):
    """Once its prey are aligned, a hidden object comes straight at them from behind, until it meets the glass.

    Adds the metrics predator_phase (0 waiting, 1 attacking, 2 gone) and predator_least_distance.
    """

    class Params(kinds.Params):
        prey: str = Field("fish", description="The name of the group that the predator attacks.")
        aligned: kinds.Positive = Field(
            0.1,
            description="The attack starts once the circular standard deviation of the prey's headings is below this.",
        )
        speed: kinds.Positive = Field(0.05, description="The predator's speed, in m/s.")
        distance: kinds.Size = Field(
            2.5, description="How far behind the prey's centroid it starts, in metres, if the tank has room."
        )

    params: Params
    group: GroupModel

    is_predator = True

    def arrays(self) -> Mapping[str, Array]:
        return {"phase": Array((), np.int64), "least": Array(fill=self.params.distance, overall=np.minimum)}

    def setup(self) -> None:
        groups, tank = self.world.model.groups, self.world.map
        if self.group is None or self.group.body.solid or not isinstance(tank, Tank):
            raise SettingError((), "belongs in the `observers` of objects with `body: {solid: false}`, in a tank.")
        if self.params.prey not in groups:
            raise SettingError(("prey",), f"there is no such group. {suggest(self.params.prey, groups)}")
        self._prey, self._tank = groups[self.params.prey].rows, tank

    def before_step(self) -> None:
        world, phase = self.world, self.state.phase
        prey = np.column_stack([world.bodies.pose[self._prey, :2], world.bodies.z[self._prey]])
        for index in np.flatnonzero(phase != GONE).tolist() if len(prey) else ():
            row, heading = self.group.rows.start + index, np.exp(1j * world.bodies.pose[self._prey, 2]).mean()
            if phase[index] == ATTACKING:
                (x, y, yaw), z, travel = world.bodies.pose[row], world.bodies.z[row], self.params.speed * self.dt
            elif abs(heading) > math.exp(-(self.params.aligned**2) / 2):
                (x, y, z), yaw, travel = prey.mean(axis=0), np.angle(heading), -self.params.distance
            else:
                continue
            wanted = np.array([[x + travel * math.cos(yaw), y + travel * math.sin(yaw), yaw]])
            pose, height = wanted.copy(), np.array([z])
            self._tank.confine(pose, height)
            phase[index] = GONE if phase[index] == ATTACKING and not np.array_equal(pose, wanted) else ATTACKING
            world.teleport(self.group.name_of(index), pose[0], height[0])
            world.set_solid(row, phase[index] == ATTACKING)
            self.state.least[index] = min(
                self.state.least[index], np.linalg.norm(prey - (*pose[0, :2], z), axis=1).min()
            )

    def metrics(self) -> Mapping[str, float]:
        least = self.overall("least")
        return {"predator_phase": self.state.phase.max(initial=0), "predator_least_distance": least}
