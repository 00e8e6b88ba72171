"""A random goal for each episode. The robots' own `goals` task draws it, holds it, and says when it is reached."""

from __future__ import annotations

import functools
import logging
import math
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import InputError, SettingError, check_known
from sim_node.engine.kernels.planning.goals import SHUT_IN
from sim_node.engine.known_map import walls_alone
from sim_node.rl.plugins import Goal
from sim_node.scenario.plans import GroupSpec


@functools.cache
def _warn_of_pocket() -> None:
    message = "goal: a robot starts behind a gap that it does not fit, so its goal is nearer than `distance`."
    logging.getLogger("sim").warning("%s Give it a `zone` to start in.", message)


class Point(Goal):
    """A random place with room for the robot, clear of walls and static bodies. The walls leave a way there."""

    class Params(kinds.Params):
        distance: tuple[kinds.NonNegative, kinds.Positive] = Field(
            (1.0, 5.0), description="It lies this many metres away, at least and at most."
        )
        radius: kinds.Size = Field(0.2, description="The robot has arrived when its centre is within this many metres.")
        zone: str | None = Field(None, description="Draw it from this zone, at any distance.")

    params: Params

    @classmethod
    def overrides(cls, params: Params, group: GroupSpec) -> dict[str, Any]:
        own = group.sensors.get("goal")
        return {f"{'.'.join(map(str, own.keys[2:])) if own else 'goals'}.tolerance": params.radius}

    def setup(self) -> None:
        agents, params, radius = self.agents, self.params, self.agents.robots.radius
        check_known(("zone",), "zone", params.zone, agents.world.zones)
        if params.distance[0] >= params.distance[1]:
            raise SettingError(("distance",), "should be a least and then a greater most, as in [1, 5].")
        self._known = walls_alone(agents.world.map)
        if not len(self._known.goal_places(radius, agents.world.zones[params.zone] if params.zone else None)):
            raise SettingError(
                (), f"there is no free place in {params.zone or agents.world.map.name}. Use a roomier zone or map."
            )
        self._wanted = (0.0, math.inf, 0.0) if params.zone else (*params.distance, 2 * radius)
        self._static = agents.world_rows[:, agents.world.model.shapes.inverse_mass[agents.world_rows[0]] == 0]

    def reset(self, which: np.ndarray) -> None:
        agents = self.agents
        goals, picks = agents.runtime.goals.draw(
            agents.members[which], self._known, self.params.zone, self._wanted, self._static[which]
        )
        for row in (picks < 0).nonzero()[0].tolist():
            goals[row, :2] = self._in_its_pocket(int(which[row]), picks[row] == SHUT_IN)
        self._send(which, goals)

    def choose(self, which: np.ndarray, goals: np.ndarray) -> None:
        self._send(which, np.column_stack([goals, np.full(len(goals), math.nan)]))

    def _send(self, which: np.ndarray, goals: np.ndarray) -> None:
        self.agents.handle.send_goals(self.agents.members[which], goals)
        self.agents.goal[which] = goals[:, :2]

    def _in_its_pocket(self, agent: int, is_shut_in: bool) -> np.ndarray:
        agents, zone, (least, most) = self.agents, self.params.zone, self.params.distance
        pose = agents.pose[[agent]]
        start = f"({pose[0, 0]:.2f}, {pose[0, 1]:.2f})"
        if is_shut_in and not zone:
            _warn_of_pocket()
            grid = self._known.grid(agents.robots.radius)
            return agents.random[agent].choice(grid.places_in(grid.region_of(pose)[0]))
        if is_shut_in:
            problem = f"no gap that the robot fits leads from {start} to zone '{zone}'"
            raise InputError(f"goal: {problem}. Give the robot a `zone` to start in.")
        if zone:
            raise InputError(f"goal: static bodies fill zone '{zone}'. Move them, or widen the zone.")
        raise InputError(
            f"goal: there is no free place {least:g} to {most:g} m from {start}. Change the goal's `distance`."
        )

    def update(self) -> None:
        self.agents.runtime.goals.state.at_goal.take(self.agents.members, out=self.agents.arrived)
