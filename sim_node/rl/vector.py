"""Many independent worlds as one Gymnasium vector environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import EzPickle, seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pydantic import Field

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.params import Count, Params, validate
from sim_node.rl.config import EnvConfig
from sim_node.rl.episodes import Observed, advance, episode_seed, row_of
from sim_node.rl.options import NO_OPTIONS, ResetOptions, read_options
from sim_node.rl.rendering import Renderer
from sim_node.rl.worlds import Worlds
from sim_node.scenario.compile import Scenario, checked_seed
from sim_node.scenario.description import Source
from sim_node.simulation.building import runs_many_worlds


class _Batching(Params):
    num_envs: Annotated[Count, Field(ge=1)]
    autoreset_mode: AutoresetMode
    max_episode_steps: Annotated[Count, Field(ge=1)] | None


def _joined(parts: Sequence[Any]) -> Any:
    """Arrays, or dicts of them, with a row for each world."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], dict):
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return np.concatenate(parts)


def _check_size(scenario: Scenario, worlds: int) -> None:
    plans = scenario.plans.values()
    beams = sum(
        plan.count * getattr(each.params, "ray_count", getattr(each.params, "beams", 1))
        for plan in plans
        for each in plan.sensors.values()
    )
    if worlds * sum(plan.count for plan in plans) > limits.BODIES or worlds * beams > limits.READINGS:
        raise InputError(
            f"{worlds:,} worlds hold more than {limits.BODIES:,} bodies or {limits.READINGS:,} beams. Lower num_envs."
        )


class SimVectorEnv(VectorEnv, EzPickle):
    """After `reset(seed=s)`, world i runs the episodes that a `SimEnv` runs after `reset(seed=s + i)`.

    With `group`, each of that group's robots is one of the `num_envs`, and respawns while its world goes on.
    """

    def __init__(
        self,
        source: Source,
        num_envs: int = 1,
        *,
        robot: str | None = None,
        group: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        given = {"num_envs": num_envs, "autoreset_mode": autoreset_mode, "max_episode_steps": max_episode_steps}
        EzPickle.__init__(self, source, robot=robot, group=group, **given, **settings)
        batching, self._config = validate(_Batching, given), (config := EnvConfig(source, settings, robot, group))
        self.num_envs, self._mode = batching.num_envs, batching.autoreset_mode
        (self._per_world,) = map(len, config.agents.values())
        if self.num_envs % self._per_world:
            raise InputError(f"num_envs counts agents, {self._per_world} to a world. Make it a multiple of that.")
        _check_size(config.scenario, self.num_envs // self._per_world)
        self._max_episode_steps = batching.max_episode_steps
        self._lay_out(runs_many_worlds(config.scenario) and not config.draws_maps)
        first = self._shards[0].episodes[0]
        self.single_observation_space, self.single_action_space = first.observation_space, first.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._renderer = Renderer(config, [first])
        self.render_mode = config.settings.render_mode
        self.metadata = {**self._renderer.metadata, "autoreset_mode": self._mode}
        self._random: dict[int, np.random.Generator] = {}  # each agent's source of episodes, once it has begun
        self._done = np.zeros(self.num_envs, np.bool_)

    def _lay_out(self, in_one_engine: bool) -> None:
        worlds, self._in_one_engine = self.num_envs // self._per_world, in_one_engine
        sizes = [worlds] if in_one_engine else [1] * worlds
        self._shards = [Worlds(self._config, size) for size in sizes]
        size = self.num_envs // len(sizes)
        self._slices = [slice(first, first + size) for first in range(0, self.num_envs, size)]
        for episodes in (shard.episodes[0] for shard in self._shards):
            episodes.most_steps = min(episodes.most_steps, self._max_episode_steps or episodes.most_steps)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observed, dict[str, Any]]:
        """`seed` is one for all or one for each world. `options={"reset_mask": mask}` resets only some."""
        seeds, chosen = self._seeds(seed), read_options(options, range(self.num_envs), ["reset_mask"])
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise InputError(f"reset_mask is {self.num_envs} booleans, not {mask.dtype} of shape {mask.shape}.")
        if not self._random and not mask.all():
            raise ResetNeeded("the first reset is of every world. Leave out reset_mask.")
        if chosen.map is not None and not mask.all():
            raise InputError("the option 'map' is for a reset of every world. Leave out reset_mask.")
        if chosen.map is not None and self._in_one_engine:
            self._lay_out(False)
        for world in np.flatnonzero(mask).tolist():
            if seeds[world] is not None or world not in self._random:
                self._random[world], _ = seeding.np_random(seeds[world])
        if mask.all():
            super().reset(seed=seeds[0])
        self._restart(mask, chosen)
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
        return _joined([shard.episodes[0].observe() for shard in self._shards])

    def _info(self) -> dict[str, np.ndarray]:
        return _joined([shard.episodes[0].info() for shard in self._shards])

    def _restart(self, mask: np.ndarray, options: ResetOptions = NO_OPTIONS) -> None:
        """A world starts anew if all its agents do."""
        for shard, agents in zip(self._shards, self._slices):
            if not len(own := mask[agents].nonzero()[0]):
                continue
            first, size, alone = agents.start, self._per_world, []
            worlds = own if size == 1 else np.flatnonzero(mask[agents].reshape(-1, size).all(axis=1))
            if size > 1:
                alone = own[~np.isin(own // size, worlds)].tolist()
            chosen = options if options is NO_OPTIONS else options.among((first + own).tolist(), first)
            if len(worlds):
                seeds = [episode_seed(self._random[first + size * world]) for world in worlds.tolist()]
                shard.reset(worlds, seeds, chosen.among(sorted({*own.tolist()} - {*alone}), 0) if alone else chosen)
            shard.respawn(alone, [episode_seed(self._random[first + agent]) for agent in alone], chosen)
        self._done[mask] = False

    def step(self, actions: Any) -> tuple[Observed, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._random:
            raise ResetNeeded("call reset before step.")
        if self._mode is AutoresetMode.DISABLED and self._done.any():
            raise ResetNeeded(f"world {self._done.argmax()} is done. Reset it with options={{'reset_mask': ...}}.")
        was_done, shape = self._done.copy(), (self.num_envs, *(self.single_action_space.shape or ()))
        checked = self._shards[0].episodes[0].checked(actions, shape, "the worlds")
        for shard, agents in zip(self._shards, self._slices):
            shard.episodes[0].hold(checked[agents])
            advance(shard.simulation, shard.episodes)
        reward, terminated, truncated = map(_joined, zip(*(shard.episodes[0].judge() for shard in self._shards)))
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
        frames = (frame for shard in self._shards for frame in self._renderer.own_worlds(shard.episodes[0]))
        return tuple(frames) if self.render_mode else None


def _with_masks(info: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """Gymnasium's layout: `_key` says which worlds have `key`."""
    return {**info, **{f"_{key}": mask.copy() for key in info}}
