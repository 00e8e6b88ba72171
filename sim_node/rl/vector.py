"""Many independent worlds as one Gymnasium vector environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pydantic import Field

from sim_node.core.errors import InputError
from sim_node.core.params import Count, Params, validate
from sim_node.core.workers import Workers
from sim_node.rl.rendering import Renderer
from sim_node.rl.stack import Stack
from sim_node.rl.task import Task
from sim_node.rl.team import Observed, Team, advance, episode_seed, row_of
from sim_node.scenario.compile import checked_seed
from sim_node.scenario.description import Source


class _Batching(Params):
    num_envs: Annotated[Count, Field(ge=1)]
    autoreset_mode: AutoresetMode
    max_episode_steps: Annotated[Count, Field(ge=1)] | None


class SimVectorEnv(VectorEnv):
    """After `reset(seed=s)`, world i runs the episodes that a `SimEnv` runs after `reset(seed=s + i)`."""

    def __init__(
        self,
        source: Source,
        num_envs: int = 1,
        *,
        robot: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        given = {"num_envs": num_envs, "autoreset_mode": autoreset_mode, "max_episode_steps": max_episode_steps}
        batching, task = validate(_Batching, given), Task(source, settings)
        self.num_envs, self._mode = batching.num_envs, batching.autoreset_mode
        group, index = task.robot(robot)
        self._stack = Stack(task.scenario, self.num_envs, task.scenario.settings.seed, Workers(task.settings.threads))
        world = self._stack.world
        self._name = world.one.groups[group].name_of(index)
        members = index + world.one.groups[group].count * np.arange(self.num_envs)
        self._team = team = Team(task, lambda: self._stack, group, members, task.ticks_per_action(group), world.rows)
        team.most_steps = min(team.most_steps, batching.max_episode_steps or team.most_steps)
        self.single_observation_space, self.single_action_space = team.observation_space, team.action_space
        self.observation_space = batch_space(team.observation_space, self.num_envs)
        self.action_space = batch_space(team.action_space, self.num_envs)
        self._renderer = Renderer(task, [team])
        self.render_mode = task.settings.render_mode
        self.metadata = {**self._renderer.metadata, "autoreset_mode": self._mode}
        self._random: dict[int, np.random.Generator] = {}  # each world's source of episodes, once it has begun
        self._done = np.zeros(self.num_envs, np.bool_)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observed, dict[str, Any]]:
        """`seed` is one for all or one for each world. `options={"reset_mask": mask}` resets only some."""
        seeds = self._seeds(seed)
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise InputError(f"reset_mask is {self.num_envs} booleans, not {mask.dtype} of shape {mask.shape}.")
        if not self._random and not mask.all():
            raise ResetNeeded("the first reset is of every world. Leave out reset_mask.")
        for world in np.flatnonzero(mask).tolist():
            if seeds[world] is not None or world not in self._random:
                self._random[world], _ = seeding.np_random(seeds[world])
        if mask.all():
            super().reset(seed=seeds[0])
            self._stack.rewind(episode_seed(self.np_random))
        self._restart(mask)
        return self._team.observe(), _with_masks(self._team.info(), mask)

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, list | tuple | np.ndarray):
            return [checked_seed(seed) + world for world in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise InputError(f"there are {len(seed)} seeds for {self.num_envs} worlds. Give one, or one for each.")
        return [None if each is None else checked_seed(each) for each in seed]

    def _restart(self, mask: np.ndarray) -> None:
        worlds = np.flatnonzero(mask)
        if len(worlds):
            seeds = [episode_seed(self._random[world]) for world in worlds.tolist()]
            self._stack.restart(worlds, seeds)
            self._team.begin(worlds, seeds, [self._name] * len(worlds))
            self._done[worlds] = False

    def step(self, actions: Any) -> tuple[Observed, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._random:
            raise ResetNeeded("call reset before step.")
        if self._mode is AutoresetMode.DISABLED and self._done.any():
            raise ResetNeeded(f"world {self._done.argmax()} is done. Reset it with options={{'reset_mask': ...}}.")
        team, was_done = self._team, self._done.copy()
        team.hold(team.checked(actions, (self.num_envs, *team.action_space.shape), "the worlds"))
        advance(self._stack.step, [team])
        reward, terminated, truncated = team.judge()
        # Worlds that were done have moved along with the rest, which is cheaper than leaving them out.
        self._restart(was_done)
        reward[was_done] = terminated[was_done] = truncated[was_done] = 0
        self._done = terminated | truncated
        final = self._end_now() if self._mode is AutoresetMode.SAME_STEP and self._done.any() else {}
        info = {**_with_masks(team.info(), np.ones(self.num_envs, np.bool_)), **final}
        return team.observe(), reward, terminated, truncated, info

    def _end_now(self) -> dict[str, Any]:
        """Restart the worlds that are done, and return their last observations and infos."""
        done, observed = self._done.copy(), self._team.observe()
        last = np.full(self.num_envs, None, object)
        for world in np.flatnonzero(done).tolist():
            last[world] = row_of(observed, world)
        final = _with_masks({"final_obs": last, "final_info": _with_masks(self._team.info(), done)}, done)
        self._restart(done)
        return final

    def render(self) -> Any:
        return self._renderer.own_worlds(self._team) if self.render_mode else None


def _with_masks(info: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """Gymnasium's layout: `_key` says which worlds have `key`."""
    return {**info, **{f"_{key}": mask.copy() for key in info}}
