"""Frames for `rgb_array`."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sim_node.drawing.picture import MOST_SCANS, SCAN, ZONE, Picture, draw_setting
from sim_node.rl.task import Task
from sim_node.rl.team import Team
from sim_node.sensors.lidar import Lidar

GOAL_PIXELS = 6


class Renderer:
    def __init__(self, task: Task, teams: Sequence[Team]) -> None:
        self._scenario, self._size = task.scenario, task.settings.render_size
        self._groups = task.scenario.model(task.scenario.first_rosters()).groups.values()
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 1 / teams[0].agents.period}

    @cached_property
    def _background(self) -> Picture:
        """The map takes far longer to draw than all that moves."""
        return draw_setting(self._scenario, self._size)

    def shared_world(self, teams: Sequence[Team]) -> np.ndarray:
        """(rows, columns, 3) RGB of the world that all these agents are in."""
        scans = [scan for team in teams for scan in _scans(team)[:MOST_SCANS]]
        goals = [goal for team in teams if team.has_goal for goal in team.agents.goal]
        return self._frame(teams[0].agents.world.bodies.pose, scans[:MOST_SCANS], goals)

    def own_worlds(self, team: Team) -> tuple[np.ndarray, ...]:
        """A frame for each agent's world."""
        agents, scans = team.agents, _scans(team)
        goals = list(agents.goal) if team.has_goal else []
        poses = agents.world.bodies.pose[agents.world_rows]
        return tuple(self._frame(pose, scans[k : k + 1], goals[k : k + 1]) for k, pose in enumerate(poses))

    def _frame(self, pose: np.ndarray, scans: Sequence[np.ndarray], goals: Sequence[np.ndarray]) -> np.ndarray:
        picture = copy.copy(self._background)
        picture.pixels = picture.pixels.copy()
        for outline in scans:
            picture.tint(outline, SCAN, 0.2)
        picture.dots(np.reshape(goals, (-1, 2)), ZONE, GOAL_PIXELS)
        for group in self._groups:
            picture.bodies(group, pose[group.rows])
        return picture.pixels


def _scans(team: Team) -> list[np.ndarray]:
    """For each agent, the outline (points, 2) in the map frame of what its first lidar last read."""
    agents = team.agents
    lidar = next((sensor for sensor in agents.crew.sensors.values() if isinstance(sensor, Lidar)), None)
    if lidar is None:
        return []
    params, (x, y, yaw) = lidar.params, agents.pose.T[:, :, None]
    origin = x + 1j * y + complex(*params.mount[:2]) * np.exp(1j * yaw)
    ends = origin + agents.read(lidar.name) * np.exp(1j * (yaw + params.angles))
    fan = ends if params.fov == math.tau else np.hstack([ends, origin])
    return list(np.stack([fan.real, fan.imag], axis=-1))
