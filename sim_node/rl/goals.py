"""Where agents are to go."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import InputError, SettingError, suggest
from sim_node.maps.polygon_map import sample_inside
from sim_node.rl.plugins import Goal

# Few draws are enough on a small map; on a large one, most land too far away.
DRAWS = (32, 256, 4096, 65_536, 1_048_576)


class Point(Goal):
    """A random place with room for the robot, clear of walls and static bodies. The way there may be long."""

    class Params(kinds.Params):
        distance: tuple[kinds.NonNegative, kinds.Positive] = Field((1.0, 5.0), description="Least and most m away.")
        radius: kinds.Size = Field(0.2, description="m from it within which the robot's centre has arrived.")
        zone: str | None = Field(None, description="Draw it from this zone, at any distance.")

    def setup(self) -> None:
        zone, zones = self.params.zone, self.agents.world.zones
        if zone is not None and zone not in zones:
            raise SettingError(("zone",), f"there is no zone '{zone}'. {suggest(zone, zones)}")
        if self.params.distance[0] >= self.params.distance[1]:
            raise SettingError(("distance",), "should be a least and then a greater most, as in [1, 5].")
        shapes, rows = self.agents.world.model.shapes, self.agents.world_rows[0]
        self._room = 2 * self.agents.robots.radius
        self._static = np.flatnonzero(shapes.inverse_mass[rows] == 0)
        self._kept_off = shapes.radius[rows[self._static]] + self._room

    def reset(self, which: np.ndarray) -> None:
        for agent in which.tolist():
            self.agents.goal[agent] = self._draw(agent)

    def _draw(self, agent: int) -> tuple[float, float]:
        agents, world, zone = self.agents, self.agents.world, self.params.zone
        places = world.bodies.pose[:, :2]
        start, obstacles = places[agents.rows[agent]], places[agents.world_rows[agent, self._static]]
        least, most = self.params.distance
        for draws in DRAWS:
            if zone is None:
                points = world.map.sample(agents.random[agent], draws, self._room)
                away = np.hypot(*(points - start).T)
                points = points[(away >= least) & (away <= most)]
            else:
                points = sample_inside(world.zones[zone], agents.random[agent], draws)
                points = points[world.map.is_open(points)]
            for point in points[:1000]:
                if (np.hypot(*(obstacles - point).T) >= self._kept_off).all():
                    return point[0], point[1]
        where = f"in zone '{zone}'" if zone else f"{least:g} to {most:g} m from ({start[0]:.2f}, {start[1]:.2f})"
        raise InputError(f"goal: there is no free place {where}. Change the goal's {'zone' if zone else 'distance'}.")

    def update(self) -> None:
        agents = self.agents
        agents.arrived[:] = np.hypot(*(agents.goal - agents.pose[:, :2]).T) <= self.params.radius
