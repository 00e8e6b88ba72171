"""The observation for driving to a goal, in a form that a controller on a real robot can work out too."""

from __future__ import annotations

import math

import numpy as np
from gymnasium import spaces
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import InputError, SettingError
from sim_node.engine.kernels.episodes import view_navigation
from sim_node.plugins.controllers.base import Robots
from sim_node.rl.agents import range_finder
from sim_node.rl.plugins import Observation

# Metres. A goal that is further away reads as this far, so that a policy meets no new values on a larger map.
HORIZON = 5.0


class NavigationView:
    """Turns a scan, odometry and a goal into (n, sectors + 5) values from -1 to 1.

    Those are the nearest range in each sector over range_max, the goal's distance over HORIZON, the cosine
    and sine of its bearing, and speed and turn rate over their limits. Without `sectors`, each beam is one.
    Sectors share a full turn anticlockwise, with the first centred ahead, so they suit any number of beams.
    """

    def __init__(self, robots: Robots, sensor: str | None = None, sectors: int | None = None) -> None:
        self.sensor, self._rays = range_finder(robots, sensor)
        self._scales, self._reach = np.array([HORIZON, *robots.info.max_twist]), np.float32(self._rays.range_max)
        angles = self._rays.angles
        self.sectors = sectors or len(angles)
        self._beams = _beams_by_sector(angles, sectors) if sectors else None

    def __call__(self, scan: np.ndarray, odom: np.ndarray, goal: np.ndarray) -> np.ndarray:
        """From scan (n, beams) in m, odom (n, 6) as a robot reads it, and goal (n, 2) in m in that odom's frame."""
        scan, odom = np.asarray(scan), np.asarray(odom, np.float64)
        if scan.shape != (len(odom), len(self._rays.angles)) or odom.shape[1:] != (6,):
            raise InputError(f"a scan of {scan.shape} and odom of {odom.shape} should be (n, beams) and (n, 6).")
        pose, twist, goals = odom[:, :3].copy(), odom[:, 3:].copy(), np.zeros((len(odom), 2)) + goal
        return self.of_finite(self._rays.finite(scan), np.arange(len(odom)), pose, twist, goals)

    def of_finite(
        self, ranges: np.ndarray, rows: np.ndarray, pose: np.ndarray, twist: np.ndarray, goal: np.ndarray
    ) -> np.ndarray:
        view = np.empty((len(ranges), self.sectors + 5), np.float32)
        nearest = ranges if self._beams is None else ranges[:, self._beams].min(axis=1)
        view_navigation(nearest, self._reach, rows, pose, twist, goal, self._scales, view)
        return view


def _beams_by_sector(angles: np.ndarray, sectors: int) -> np.ndarray:
    """(most, sectors) each sector's beams, repeated where it has fewer than the others."""
    sector_of = np.floor(angles * sectors / math.tau + 0.5 + 1e-9).astype(np.int64) % sectors
    counts = np.bincount(sector_of, minlength=sectors)
    if not counts.all():
        raise SettingError(("sectors",), f"leaves {np.sum(counts == 0)} of them without a beam. Lower or remove it.")
    return np.column_stack([np.resize(np.flatnonzero(sector_of == k), counts.max()) for k in range(sectors)])


class Navigation(Observation):
    """`NavigationView` of the true pose and twist."""

    class Params(kinds.Params):
        sensor: str | None = Field(
            None, description="The name of a lidar or a ring of range sensors. It is the group's first if absent."
        )
        sectors: kinds.Count | None = Field(
            None, ge=1, le=3600, description="The number of sectors. Each beam is one if absent."
        )

    params: Params
    needs_goal = True

    def setup(self) -> None:
        self._view = NavigationView(self.agents.robots, self.params.sensor, self.params.sectors)

    def space(self) -> spaces.Space:
        low = np.array([0] * (self._view.sectors + 1) + [-1] * 4, np.float32)
        return spaces.Box(low, np.ones_like(low))

    def observe(self) -> np.ndarray:
        agents, bodies = self.agents, self.agents.world.bodies
        return self._view.of_finite(agents.read(self._view.sensor), agents.rows, bodies.pose, bodies.twist, agents.goal)
