"""Many worlds as a `VecEnv` of stable-baselines3, which has an interface of its own in place of Gymnasium's."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from sim_node.core.errors import InputError
from sim_node.rl.episodes import row_of
from sim_node.rl.vector import SimVectorEnv
from sim_node.scenario.description import Source

try:
    from stable_baselines3.common.vec_env import VecEnv
except ModuleNotFoundError:
    message = "sim_node.rl.sb3 needs stable-baselines3: pip install stable-baselines3"
    raise ModuleNotFoundError(message, name="stable_baselines3") from None


class SimVecEnv(VecEnv):
    """Takes what `SimVectorEnv` takes. Wrap it in `VecMonitor` to have the episodes' returns logged."""

    def __init__(self, source: Source, num_envs: int = 1, **settings: Any) -> None:
        self.envs = SimVectorEnv(source, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **settings)
        super().__init__(num_envs, self.envs.single_observation_space, self.envs.single_action_space)
        self.metadata = self.envs.metadata

    def reset(self) -> Any:
        keys = {key for options in self._options for key in options}
        chosen = {key: {k: each[key] for k, each in enumerate(self._options) if key in each} for key in keys}
        if "map" in chosen:
            if any(each.get("map") != self._options[0].get("map") for each in self._options):
                raise InputError("the option 'map' is the same for every world. For several, use the keyword `maps`.")
            chosen["map"] = chosen["map"][0]
        observations, info = self.envs.reset(seed=self._seeds, options=chosen)
        self.reset_infos = _by_agent(info)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        infos, done = _by_agent(info), terminated | truncated
        final = {key: values for key, values in info.get("final_info", {}).items() if key[0] != "_"}
        for agent in np.flatnonzero(done).tolist():
            self.reset_infos[agent] = infos[agent]
            last = {"terminal_observation": info["final_obs"][agent], "TimeLimit.truncated": bool(truncated[agent])}
            infos[agent] = row_of(final, agent) | last
        return observations, rewards.astype(np.float32), done, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise InputError(f"the worlds are not objects of their own, so {attr_name} cannot be set on them.")

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any) -> list[Any]:
        raise InputError(f"the worlds are not objects of their own, so they have no method {method_name}.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _by_agent(info: dict[str, Any]) -> list[dict[str, Any]]:
    columns = {
        key: values.tolist() if values.ndim == 1 else values
        for key, values in info.items()
        if not key.startswith(("_", "final_"))
    }
    return [dict(zip(columns, row)) for row in zip(*columns.values())]
