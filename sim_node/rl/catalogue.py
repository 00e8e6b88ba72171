"""Finds the plug-in that an environment's keyword names."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sim_node.core.errors import KeyPath, SettingError, suggest
from sim_node.core.params import validate
from sim_node.rl import goals, observations, rewards, routes, terminations
from sim_node.rl.navigation import Navigation
from sim_node.rl.plugins import Goal, Observation, Reward, Termination
from sim_node.scenario.plugins import Chosen, import_user_module

BASES = {"goal": Goal, "observation": Observation, "reward": Reward, "termination": Termination}
BUILT_IN: dict[str, dict[str, type]] = {
    "goal": {"point": goals.Point, "route": routes.EndOfRoute},
    "observation": {
        "sensors": observations.Sensors,
        "ranges": observations.Ranges,
        "navigation": Navigation,
        "route": routes.RouteHistory,
    },
    "reward": {"forward": rewards.Forward, "progress": rewards.Progress, "events": rewards.Events},
    "termination": {"arrival": terminations.Arrival, "collision": terminations.Collision},
}


def choose(kind: str, block: Any, folder: Path, place: KeyPath = ()) -> Chosen:
    """`block` is a built-in name, module:Class, a class, or a dict with one of those as `type`."""
    keys, base = (kind, *place), BASES[kind]
    settings = dict(block) if isinstance(block, Mapping) else {"type": block}
    if "type" not in settings:
        raise SettingError(keys, f"needs a `type`. {suggest('', BUILT_IN[kind])}")
    name = settings.pop("type")
    cls = _find(kind, name, keys, folder) if isinstance(name, str) else name
    if not (inspect.isclass(cls) and issubclass(cls, base)):
        raise SettingError(keys, f"should name one subclass of sim_node.rl.{base.__name__}, not {name!r}.")
    return Chosen(cls, validate(cls.Params, settings, keys), keys)


def choose_each(kind: str, blocks: Any, folder: Path) -> list[Chosen]:
    if isinstance(blocks, list | tuple):
        return [choose(kind, block, folder, (index,)) for index, block in enumerate(blocks)]
    return [] if blocks is None else [choose(kind, blocks, folder)]


def _find(kind: str, name: str, keys: KeyPath, folder: Path) -> Any:
    if name in BUILT_IN[kind]:
        return BUILT_IN[kind][name]
    module_name, colon, class_name = name.partition(":")
    if not colon:
        hint = suggest(name, BUILT_IN[kind])
        raise SettingError(keys, f"unknown type '{name}'. {hint} Name your own as module:Class.")
    classes = dict(
        inspect.getmembers(import_user_module(module_name.removesuffix(".py"), keys, [folder]), inspect.isclass)
    )
    if class_name not in classes:
        raise SettingError(keys, f"{module_name} has no class '{class_name}'. {suggest(class_name, classes)}")
    return classes[class_name]
