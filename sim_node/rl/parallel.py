"""Many robots of one scenario as a PettingZoo parallel environment."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pettingzoo
from gymnasium import spaces
from gymnasium.utils import seeding

from sim_node.core.errors import InputError, UnknownName, suggest
from sim_node.rl.episodes import Episodes, advance, episode_seed, row_of
from sim_node.rl.rendering import Renderer
from sim_node.rl.task import Task
from sim_node.scenario.compile import checked_seed
from sim_node.scenario.description import Source
from sim_node.simulation.api import Simulation

ByAgent = dict[str, Any]


class SimParallelEnv(pettingzoo.ParallelEnv):
    """Agents have their robots' names. One whose episode has ended is told to stop, and stays in the way."""

    def __init__(self, source: Source, *, groups: str | Sequence[str] | None = None, **settings: Any) -> None:
        task = Task(source, settings)
        chosen = task.groups(groups)
        self.simulation = Simulation(task.scenario, threads=task.settings.threads)
        ticks = task.ticks_per_action(chosen[0])
        self._names: dict[Episodes, tuple[str, ...]] = {}
        for group in chosen:
            names = self.simulation.groups[group].names
            self._names[Episodes(task, lambda: self.simulation.engine, group, np.arange(len(names)), ticks)] = names
        self._groups_episodes = list(self._names)
        self._places = {
            name: (episodes, row) for episodes, names in self._names.items() for row, name in enumerate(names)
        }
        self.possible_agents = list(self._places)
        self.agents: list[str] = []
        # Copies, so that seeding one agent's space leaves the others' alone.
        self.observation_spaces = {name: copy.deepcopy(at[0].observation_space) for name, at in self._places.items()}
        self.action_spaces = {name: copy.deepcopy(at[0].action_space) for name, at in self._places.items()}
        x0, y0, x1, y1 = task.scenario.map.bounds
        corners = np.array([[[x0, y0, -math.pi]], [[x1, y1, math.pi]]], np.float32)
        self.state_space = spaces.Box(*corners.repeat(self.simulation.view.model.body_count, axis=1))
        self._renderer = Renderer(task, self._groups_episodes)
        self.render_mode, self.metadata = task.settings.render_mode, {"name": "sim_v0", **self._renderer.metadata}
        self.np_random, _ = seeding.np_random()

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[self._known(agent)]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[self._known(agent)]

    def _known(self, agent: str) -> str:
        if agent not in self._places:
            raise UnknownName(f"there is no agent '{agent}'. {suggest(agent, self._places)}")
        return agent

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        if seed is not None:
            self.np_random, _ = seeding.np_random(checked_seed(seed))
        self.simulation.reset(episode_seed(self.np_random))
        for episodes, names in self._names.items():
            episodes.begin(np.arange(len(names)), [self.simulation.seed] * len(names), names)
        self.agents = self.possible_agents[:]
        return self._by_agent([episodes.observe() for episodes in self._groups_episodes]), self._infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise InputError("no agent has an episode running. Call reset before step.")
        for episodes, held in self._gathered(actions).items():
            episodes.hold(held)
        advance(self.simulation.step, self._groups_episodes)
        rewards, terminated, truncated = map(
            self._by_agent, zip(*(episodes.judge() for episodes in self._groups_episodes))
        )
        observations, infos = self._by_agent([episodes.observe() for episodes in self._groups_episodes]), self._infos()
        self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
        return observations, rewards, terminated, truncated, infos

    def _gathered(self, actions: Mapping[str, Any]) -> dict[Episodes, np.ndarray]:
        """Each episodes's actions (n, k), with zeros for the agents that are done."""
        if not isinstance(actions, Mapping):
            raise InputError(f"actions are a dict by agent name, not {type(actions).__name__}.")
        for name in actions:
            self._known(name)
        held = {episodes: np.zeros_like(episodes.agents.action) for episodes in self._groups_episodes}
        for name in self.agents:
            if name not in actions:
                raise InputError(f"there is no action for {name}. Give one for each name in `agents`.")
            episodes, row = self._places[name]
            held[episodes][row] = episodes.checked(actions[name], episodes.action_space.shape, name)
        return held

    def _by_agent(self, by_group: Sequence[Any]) -> ByAgent:
        values = dict(zip(self._groups_episodes, by_group))
        return {name: row_of(values[self._places[name][0]], self._places[name][1]) for name in self.agents}

    def _infos(self) -> ByAgent:
        return self._by_agent([episodes.info() for episodes in self._groups_episodes])

    def state(self) -> np.ndarray:
        """(bodies, 3) x, y and yaw of every robot and object in the map frame, for a central critic."""
        pose = self.simulation.view.bodies.pose.astype(np.float32)
        return np.clip(pose, self.state_space.low, self.state_space.high)

    def render(self) -> np.ndarray | None:
        return self._renderer.shared_world(self._groups_episodes) if self.render_mode else None
