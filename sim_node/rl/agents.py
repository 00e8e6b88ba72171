"""What plug-ins see of the robots that an environment controls."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sim_node.core.model import KINDS
from sim_node.rl.ranging import finite_ranges
from sim_node.rl.variation import Variation
from sim_node.sensors.ranging import RangingParams
from sim_node.simulation.crew import Crew, robots_of
from sim_node.simulation.engine import Engine
from sim_node.world.world import World


class Agents:
    """n robots of one group. Every array has a row for each, whether they share a world or have one apiece."""

    def __init__(
        self,
        engine: Callable[[], Engine],
        group: str,
        members: np.ndarray,
        world_rows: np.ndarray,
        period: float,
        time_limit: float,
        variation: Variation,
    ) -> None:
        self._engine, self._group, self._variation = engine, group, variation
        self.count = len(members)
        self.members = members  # (n,) indices in the group
        self.rows = self.crew.group.rows.start + members  # (n,) in the arrays of `world.bodies`
        self.world_rows = world_rows  # (n, bodies) the rows of every body in each agent's world, its own too
        self.robots = robots_of(self.crew.plan, group, self.count)
        self.period, self.time_limit = period, time_limit  # seconds, of a step and of an episode
        self.steps = np.zeros(self.count, np.int64)  # taken in this episode
        self.action = np.zeros((self.count, len(self.robots.command_fields)))  # the last one, from -1 to 1
        self.previous_pose = np.zeros((self.count, 3))  # before the last step
        self.contact = np.zeros(self.count, np.uint32)  # bits: the kinds touched during the last step
        self.goal = np.zeros((self.count, 2))  # m, map frame
        self.arrived = np.zeros(self.count, np.bool_)
        self.random: dict[int, np.random.Generator] = {}  # each agent's own stream for this episode

    @property
    def world(self) -> World:
        return self._engine().world

    @property
    def crew(self) -> Crew:
        return self._engine().crews[self._group]

    @property
    def pose(self) -> np.ndarray:
        """(n, 3) true x, y and yaw in the map frame."""
        return self.world.bodies.pose[self.rows]

    @property
    def twist(self) -> np.ndarray:
        """(n, 3) true vx, vy and yaw rate in the body frame."""
        return self.world.bodies.twist[self.rows]

    def touched(self, *kinds: str) -> np.ndarray:
        """(n,) whether each touched a "wall", "robot", "object" or "person" in the last step; any if none is named."""
        return self.contact & sum(KINDS[kind] for kind in set(kinds or KINDS)) != 0

    def read(self, sensor: str) -> np.ndarray:
        """(n, ...) a sensor's readings, or `odom`. Ranges are finite, and have this episode's noise."""
        values, settings = self.crew.readings[sensor][self.members], self.robots.sensors.get(sensor)
        if isinstance(settings, RangingParams):
            values = finite_ranges(values, settings)
            self._variation.add_noise(values, sensor, settings, self.steps)
        return values
