"""The contracts of an environment's plug-ins. Each serves many agents at once, in one world or in many."""

from __future__ import annotations

from typing import Any, ClassVar

import gymnasium
import numpy as np

from sim_node.core import params as kinds
from sim_node.rl.agents import Agents
from sim_node.scenario.plans import GroupSpec


class TaskPlugin:
    """Declares its settings in `Params`. It lasts as long as the environment, so `reset` clears what it keeps."""

    Params: ClassVar[type[kinds.Params]] = kinds.Params
    params: Any
    needs_goal: ClassVar[bool] = False

    def __init__(self, params: Any, agents: Agents) -> None:
        self.params, self.agents = params, agents

    def setup(self) -> None:
        """Work out constants, and allocate memory with a row for each agent."""

    def reset(self, which: np.ndarray) -> None:
        """The agents with these indices have begun an episode."""

    def update(self) -> None:
        """Called once after every step, before anything is asked."""


class Goal(TaskPlugin):
    """Writes `agents.goal` in `reset`, and `agents.arrived` in `update`."""

    can_be_chosen: ClassVar[bool] = True  # by the option `goal` of a reset

    @classmethod
    def overrides(cls, params: Any, group: GroupSpec) -> dict[str, Any]:
        """What it needs of the agents' group, by dotted keys within that."""
        return {}

    def choose(self, which: np.ndarray, goals: np.ndarray) -> None:
        """Give these agents the goals (k, 2), in place of those from `reset`."""
        self.agents.goal[which] = goals


class Observation(TaskPlugin):
    def space(self) -> gymnasium.Space:
        """One agent's: a Box, or a Dict of them. Observations are clipped to it."""
        raise NotImplementedError

    def observe(self) -> np.ndarray | dict[str, np.ndarray]:
        """(n, *shape), or a dict of such arrays. It may be called twice for one step."""
        raise NotImplementedError


class Reward(TaskPlugin):
    def reward(self) -> np.ndarray:
        """(n,) for the step just taken."""
        raise NotImplementedError


class Termination(TaskPlugin):
    def terminated(self) -> np.ndarray:
        """(n,) whether the step just taken ends each episode. Running out of time is not its business."""
        raise NotImplementedError
