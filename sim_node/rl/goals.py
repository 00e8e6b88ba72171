"""Where agents are to go."""

from __future__ import annotations

import functools
import logging
import weakref
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import InputError, SettingError, check_known
from sim_node.core.streams import Streams
from sim_node.engine.free_space import FreeSpace
from sim_node.engine.kernels.episodes import find_arrivals, first_goal
from sim_node.maps.polygon_map import sample_inside
from sim_node.rl.plugins import Goal

# Goals are picked among places that are found once, because asking the map takes longer than a step.
MIN_DRAWS, MAX_DRAWS, DRAWS_PER_SQUARE_METRE = 20_000, 1_000_000, 100
# A few tries are enough on a small map; on a large one, most places are too far away.
TRIES = (32, 1024)
# Each map's places, since worlds that draw a map for each episode meet it again.
_KNOWN: weakref.WeakKeyDictionary[Any, dict] = weakref.WeakKeyDictionary()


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

    def setup(self) -> None:
        check_known(("zone",), "zone", self.params.zone, self.agents.world.zones)
        if self.params.distance[0] >= self.params.distance[1]:
            raise SettingError(("distance",), "should be a least and then a greater most, as in [1, 5].")
        shapes, rows = self.agents.world.model.shapes, self.agents.world_rows[0]
        room = 2 * self.agents.robots.radius
        self._static = np.flatnonzero(shapes.inverse_mass[rows] == 0)
        self._kept_off = shapes.radius[rows[self._static]] + room
        world, radius, zone = self.agents.world, self.agents.robots.info.body.inradius, self.params.zone
        known, key = _KNOWN.setdefault(world.map, {}), (room, radius, zone and world.zones[zone])
        if key not in known:
            places, space = self._find_places(room), FreeSpace(world.map.walls, radius)
            known[key] = places, space, space.region_of(places)
        self._places, self._space, self._regions = known[key]

    def _find_places(self, room: float) -> np.ndarray:
        """(m,) x + iy in the map frame; the same for every seed."""
        world, zone, rng = self.agents.world, self.params.zone, Streams(0).fresh("goals")
        if zone is None:
            draws = min(max(round(world.map.free_area * DRAWS_PER_SQUARE_METRE), MIN_DRAWS), MAX_DRAWS)
            points = world.map.sample(rng, draws, room)
        else:
            points = sample_inside(world.zones[zone], rng, MIN_DRAWS)
            points = points[world.map.is_open(points)]
        if not len(points):
            raise SettingError((), f"there is no free place in {zone or world.map.name}. Use a roomier zone or map.")
        return points[:, 0] + 1j * points[:, 1]

    def reset(self, which: np.ndarray) -> None:
        agents = self.agents
        places = np.ascontiguousarray(agents.world.bodies.pose[:, :2]).view(np.complex128)[:, 0]
        starts, obstacles = places[agents.rows[which]], places[agents.world_rows[which[:, None], self._static]]
        for agent, start, own in zip(which.tolist(), starts.tolist(), obstacles):
            goal = self._draw(agents.random[agent], start, np.ascontiguousarray(own))
            agents.goal[agent] = goal.real, goal.imag

    def _draw(self, rng: np.random.Generator, start: complex, obstacles: np.ndarray) -> complex:
        least, most = (0.0, np.inf) if self.params.zone else self.params.distance
        region, is_shut_in = self._space.region_at(start), False
        for tries in (*TRIES, None):
            picks = rng.integers(len(self._places), size=tries) if tries else rng.permutation(len(self._places))
            wanted = start, region, (least, most), obstacles, self._kept_off
            pick, ruled_out = first_goal(self._places, self._regions, picks, *wanted)
            if pick >= 0:
                return self._places[pick]
            is_shut_in |= ruled_out
        if is_shut_in and not self.params.zone:
            _warn_of_pocket()
            return rng.choice(self._space.places_in(region))
        if is_shut_in:
            problem = f"no gap that the robot fits leads from ({start.real:.2f}, {start.imag:.2f})"
            raise InputError(f"goal: {problem} to zone '{self.params.zone}'. Give the robot a `zone` to start in.")
        if self.params.zone:
            raise InputError(f"goal: static bodies fill zone '{self.params.zone}'. Move them, or widen the zone.")
        where = f"{least:g} to {most:g} m from ({start.real:.2f}, {start.imag:.2f})"
        raise InputError(f"goal: there is no free place {where}. Change the goal's `distance`.")

    def update(self) -> None:
        agents = self.agents
        find_arrivals(agents.rows, agents.world.bodies.pose, agents.goal, self.params.radius, agents.arrived)
