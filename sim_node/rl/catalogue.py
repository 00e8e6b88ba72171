"""Finds the plug-in that an environment's keyword names."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sim_node.core.errors import KeyPath, SettingError
from sim_node.plugins.base import PluginSpec
from sim_node.rl import goals, observations, rewards, routes, terminations
from sim_node.rl.agents import Agents
from sim_node.rl.navigation import Navigation
from sim_node.rl.plugins import Goal, Observation, Reward, Termination
from sim_node.scenario.description import Description
from sim_node.scenario.plugins import PluginKind, choose

BUILT_IN: dict[str, dict[str, type]] = {
    "goal": {"point": goals.Point, "route": routes.EndOfRoute},
    "observation": {
        "sensors": observations.Sensors,
        "ranges": observations.Ranges,
        "image": observations.Image,
        "navigation": Navigation,
        "route": routes.RouteHistory,
    },
    "reward": {"forward": rewards.Forward, "progress": rewards.Progress, "events": rewards.Events},
    "termination": {"arrival": terminations.Arrival, "collision": terminations.Collision},
}
KINDS = {
    name: PluginKind(name, base, "sim_node.rl", BUILT_IN[name])
    for name, base in {"goal": Goal, "observation": Observation, "reward": Reward, "termination": Termination}.items()
}


def _as_plugin(function: Callable[[Agents], Any], base: type) -> type:
    def answer(plugin: Any) -> Any:
        values = function(plugin.agents)
        return np.full(plugin.agents.count, values) if np.isscalar(values) else values

    return type(getattr(function, "__name__", "the function"), (base,), {"reward": answer, "terminated": answer})


def choose_one(kind: str, block: Any, description: Description, place: KeyPath = ()) -> PluginSpec:
    """`block` is a built-in name, module:Class, a class, or a dict with one of those as `type`."""
    if callable(block) and not inspect.isclass(block) and kind in ("reward", "termination"):
        block = _as_plugin(block, KINDS[kind].base)
    if isinstance(block, list | tuple):
        raise SettingError((kind, *place), f"should name one subclass of sim_node.rl.{KINDS[kind].base.__name__}.")
    return choose(KINDS[kind], block if isinstance(block, Mapping) else {"type": block}, (kind, *place), description)


def choose_many(kind: str, blocks: Any, description: Description) -> list[PluginSpec]:
    if isinstance(blocks, list | tuple):
        return [choose_one(kind, block, description, (index,)) for index, block in enumerate(blocks)]
    return [] if blocks is None else [choose_one(kind, blocks, description)]
