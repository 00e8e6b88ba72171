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

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.params import Count, Params, validate
from sim_node.core.workers import Workers
from sim_node.rl.episodes import Episodes, Observed, advance, episode_seed, row_of
from sim_node.rl.rendering import Renderer
from sim_node.rl.task import Task
from sim_node.scenario.compile import Scenario, checked_seed
from sim_node.scenario.description import Source
from sim_node.simulation.api import Simulation
from sim_node.simulation.engine import Engine, runs_many_worlds


class _Batching(Params):
    num_envs: Annotated[Count, Field(ge=1)]
    autoreset_mode: AutoresetMode
    max_episode_steps: Annotated[Count, Field(ge=1)] | None


class _Shard:
    """The worlds that share an engine: all of them, or one."""

    def __init__(self, task: Task, group: str, index: int, worlds: slice) -> None:
        scenario, count, self.worlds = task.scenario, worlds.stop - worlds.start, worlds
        self._simulation = None if runs_many_worlds(scenario) else Simulation(scenario, threads=task.settings.threads)
        if self._simulation is None:
            workers = Workers(task.settings.threads)
            self._shared = Engine(scenario, scenario.model(worlds=count), scenario.settings.seed, workers)
        own = self._engine().world.model.one_world.groups[group]
        self._name, self.step = own.name_of(index), (self._simulation or self._shared).step
        members = index + own.count * np.arange(count)
        self.episodes = Episodes(task, self._engine, group, members, task.ticks_per_action(group))

    def _engine(self) -> Engine:
        return self._simulation.engine if self._simulation else self._shared

    def restart_clock(self, seed: int) -> None:
        if self._simulation is None:
            self._shared.restart_clock(seed)

    def reset(self, worlds: np.ndarray, seeds: Sequence[int]) -> None:
        if self._simulation:
            self._simulation.reset(seeds[0])
        else:
            self._shared.reset_worlds(worlds, seeds)
        self.episodes.begin(worlds, seeds, [self._name] * len(worlds))


def _joined(parts: Sequence[Any]) -> Any:
    """Arrays, or dicts of them, with a row for each world."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], dict):
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return np.concatenate(parts)


def _check_size(scenario: Scenario, worlds: int) -> None:
    plans = scenario.plans.values()
    beams = sum(plan.count * getattr(each.params, "beams", 1) for plan in plans for each in plan.sensors.values())
    if worlds * sum(plan.count for plan in plans) > limits.BODIES or worlds * beams > limits.READINGS:
        raise InputError(
            f"{worlds:,} worlds hold more than {limits.BODIES:,} bodies or {limits.READINGS:,} beams. Lower num_envs."
        )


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
        _check_size(task.scenario, self.num_envs)
        sizes = [self.num_envs] if runs_many_worlds(task.scenario) else [1] * self.num_envs
        self._shards = [_Shard(task, group, index, slice(first, first + size)) for first, size in enumerate(sizes)]
        for episodes in (each := [shard.episodes for shard in self._shards]):
            episodes.most_steps = min(episodes.most_steps, batching.max_episode_steps or episodes.most_steps)
        self.single_observation_space, self.single_action_space = each[0].observation_space, each[0].action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._renderer = Renderer(task, each)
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
            self._shards[0].restart_clock(episode_seed(self.np_random))
        self._restart(mask)
        return self._observe(), _with_masks(self._info(), mask)

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, list | tuple | np.ndarray):
            return [checked_seed(seed) + world for world in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise InputError(f"there are {len(seed)} seeds for {self.num_envs} worlds. Give one, or one for each.")
        return [None if each is None else checked_seed(each) for each in seed]

    def _observe(self) -> Observed:
        return _joined([shard.episodes.observe() for shard in self._shards])

    def _info(self) -> dict[str, np.ndarray]:
        return _joined([shard.episodes.info() for shard in self._shards])

    def _restart(self, mask: np.ndarray) -> None:
        for shard in self._shards:
            if len(own := np.flatnonzero(mask[shard.worlds])):
                shard.reset(own, [episode_seed(self._random[shard.worlds.start + world]) for world in own.tolist()])
        self._done[mask] = False

    def step(self, actions: Any) -> tuple[Observed, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._random:
            raise ResetNeeded("call reset before step.")
        if self._mode is AutoresetMode.DISABLED and self._done.any():
            raise ResetNeeded(f"world {self._done.argmax()} is done. Reset it with options={{'reset_mask': ...}}.")
        was_done, shape = self._done.copy(), (self.num_envs, *(self.single_action_space.shape or ()))
        checked = self._shards[0].episodes.checked(actions, shape, "the worlds")
        for shard in self._shards:
            shard.episodes.hold(checked[shard.worlds])
            advance(shard.step, [shard.episodes])
        reward, terminated, truncated = map(_joined, zip(*(shard.episodes.judge() for shard in self._shards)))
        # Worlds that were done have moved along with the rest, which is cheaper than leaving them out.
        self._restart(was_done)
        reward[was_done] = terminated[was_done] = truncated[was_done] = 0
        self._done = terminated | truncated
        final = self._end_now() if self._mode is AutoresetMode.SAME_STEP and self._done.any() else {}
        info = {**_with_masks(self._info(), np.ones(self.num_envs, np.bool_)), **final}
        return self._observe(), reward, terminated, truncated, info

    def _end_now(self) -> dict[str, Any]:
        """Restart the worlds that are done, and return their last observations and infos."""
        done, observed = self._done.copy(), self._observe()
        last = np.full(self.num_envs, None, object)
        for world in np.flatnonzero(done).tolist():
            last[world] = row_of(observed, world)
        final = _with_masks({"final_obs": last, "final_info": _with_masks(self._info(), done)}, done)
        self._restart(done)
        return final

    def render(self) -> Any:
        frames = (frame for shard in self._shards for frame in self._renderer.own_worlds(shard.episodes))
        return tuple(frames) if self.render_mode else None


def _with_masks(info: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """Gymnasium's layout: `_key` says which worlds have `key`."""
    return {**info, **{f"_{key}": mask.copy() for key in info}}
