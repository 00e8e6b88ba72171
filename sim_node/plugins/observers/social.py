from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import SettingError
from sim_node.core.model import KINDS, GroupModel
from sim_node.core.state import Array
from sim_node.engine.kernels.physics.social_force import measure_company
from sim_node.plugins.observers.base import Observer
from sim_node.plugins.tasks.route import Route

# People further off than this, in metres, are not measured.
HORIZON = 5.0


class Social(Observer):
    """Measures how a group's robots behave among people.

    It adds the metrics `collisions_wall`, `collisions_robot`, `collisions_object`, `collisions_person`,
    `least_person_distance` and `personal_space_time`. Distances are between outlines, taken as discs, and read 5 m at
    most. The time is summed over the robots. A robot that has reached its route's goal is no longer measured.
    """

    class Params(kinds.Params):
        personal_space: kinds.Positive = Field(
            0.5,
            le=HORIZON,
            description="The gap between outlines within which a robot is in a person's space, in metres.",
        )

    group: GroupModel

    def arrays(self) -> Mapping[str, Array]:
        return {
            "touching": Array((), np.uint32),
            "collisions": Array((len(KINDS),), np.int64),
            "least": Array(fill=HORIZON),
            "intruding": Array(),
        }

    def setup(self) -> None:
        if self.group is None:
            raise SettingError((), "measures one group. List it under that group's `observers`.")

    def link(self) -> None:
        self._routes = self.world.plugins_of(Route, self.group.name)

    def after_step(self) -> None:
        state, shapes, bodies = self.state, self.world.model.shapes, self.world.bodies
        under_way = ~self._routes[0].state.done if self._routes else np.ones(self.group.count, np.bool_)
        touching = bodies.contact[self.group.rows, 0] * under_way
        met = self.world.physics.met[self.group.rows]
        if np.count_nonzero(touching) or np.count_nonzero(met):
            first = (touching & ~state.touching)[:, None] & list(KINDS.values()) != 0
            state.collisions += np.maximum(first, met * under_way[:, None])
        state.touching, nearest = touching, np.empty(self.group.count)
        measure_company(self.group.rows.start, shapes, bodies.pose, self.world.scene().grid, HORIZON, nearest)
        nearest[~under_way] = HORIZON
        state.least = np.minimum(state.least, nearest)
        state.intruding += self.dt * (nearest < self.params.personal_space)

    def metrics(self) -> Mapping[str, float]:
        state = self.state
        return {
            **{f"collisions_{kind}": count for kind, count in zip(KINDS, state.collisions.sum(axis=0))},
            "least_person_distance": state.least.min(initial=HORIZON),
            "personal_space_time": state.intruding.sum(),
        }
