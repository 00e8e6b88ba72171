"""One robot of any scenario as a Gymnasium environment."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from sim_node.rl.episodes import Episodes, advance, episode_seed, row_of
from sim_node.rl.rendering import Renderer
from sim_node.rl.task import Task
from sim_node.scenario.compile import checked_seed
from sim_node.scenario.description import Source
from sim_node.simulation.api import Simulation


class SimEnv(gymnasium.Env):
    """The other robots follow their controllers. `settings` are those of `task.Settings`."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, source: Source, *, robot: str | None = None, **settings: Any) -> None:
        task = Task(source, settings)
        group, index = task.robot(robot)
        self.simulation = Simulation(task.scenario, threads=task.settings.threads)
        self._name = self.simulation.groups[group].names[index]
        self._episodes = Episodes(
            task, lambda: self.simulation.engine, group, np.array([index]), task.ticks_per_action(group)
        )
        self.observation_space, self.action_space = self._episodes.observation_space, self._episodes.action_space
        self._renderer = Renderer(task, [self._episodes])
        self.render_mode, self.metadata = task.settings.render_mode, self._renderer.metadata
        self._begun = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=None if seed is None else checked_seed(seed))
        self.simulation.reset(episode_seed(self.np_random))
        self._episodes.begin(np.array([0]), [self.simulation.seed], [self._name])
        self._begun = True
        return row_of(self._episodes.observe(), 0), row_of(self._episodes.info(), 0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._begun:
            raise ResetNeeded("call reset before step.")
        episodes = self._episodes
        episodes.hold(episodes.checked(action, episodes.action_space.shape, self._name))
        advance(self.simulation.step, [episodes])
        reward, terminated, truncated = (values.item() for values in episodes.judge())
        return row_of(episodes.observe(), 0), reward, terminated, truncated, row_of(episodes.info(), 0)

    def render(self) -> Any:
        return self._renderer.shared_world([self._episodes]) if self.render_mode else None
