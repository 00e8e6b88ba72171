from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import SettingError
from sim_node.core.model import KINDS, PERSON, GroupModel
from sim_node.core.state import Array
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
        self._reach = HORIZON + 2 * float(self.world.model.shapes.radius.max(initial=0))

    def link(self) -> None:
        self._routes = self.world.plugins_of(Route, self.group.name)

    def after_step(self) -> None:
        state, shapes, bodies = self.state, self.world.model.shapes, self.world.bodies
        under_way = ~self._routes[0].state.done if self._routes else np.ones(self.group.count, np.bool_)
        touching = bodies.contact[self.group.rows, 0] * under_way
        first = (touching & ~state.touching)[:, None] & list(KINDS.values()) != 0
        state.collisions += np.maximum(first, self.world.physics.met[self.group.rows] * under_way[:, None])
        state.touching = touching
        pairs = self.world.scene().near(self.group.rows, self._reach)
        own, other = pairs[shapes.kind[pairs[:, 1]] == PERSON].T
        gaps = np.hypot(*(bodies.pose[own, :2] - bodies.pose[other, :2]).T) - shapes.radius[own] - shapes.radius[other]
        nearest = np.full(self.group.count, HORIZON)
        np.minimum.at(nearest, own - self.group.rows.start, gaps.clip(0))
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
