"""The `options` of an environment's `reset`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sim_node.core.errors import InputError, suggest

COLUMNS = {"pose": ("x", "y", "yaw"), "goal": ("x", "y")}


@dataclass(frozen=True)
class ResetOptions:
    """What is chosen for one episode. Poses and goals are in the map frame, by agent."""

    map: Any = None
    poses: Mapping[int, np.ndarray] = field(default_factory=dict)
    goals: Mapping[int, np.ndarray] = field(default_factory=dict)

    def among(self, agents: Sequence[int], first: int) -> ResetOptions:
        """For some of the agents only, numbered from `first` on."""
        poses, goals = ({k - first: each[k] for k in agents if k in each} for each in (self.poses, self.goals))
        return ResetOptions(self.map, poses, goals)


NO_OPTIONS = ResetOptions()


def read_options(options: Any, agents: Sequence[Any], others: Collection[str] = ()) -> ResetOptions:
    """`agents` are the keys by which a dict may name them. `others` are keys that the caller deals with."""
    if options is None:
        return NO_OPTIONS
    if not isinstance(options, Mapping):
        raise InputError(f"reset's options are a dict, not {type(options).__name__}.")
    for key in options.keys() - {"map", *COLUMNS, *others}:
        raise InputError(f"reset has no option {key!r}. {suggest(str(key), ['map', *COLUMNS])}")
    return ResetOptions(options.get("map"), *(_by_agent(key, options.get(key), agents) for key in COLUMNS))


def _by_agent(key: str, given: Any, agents: Sequence[Any]) -> dict[int, np.ndarray]:
    if given is None:
        return {}
    chosen = list(given) if isinstance(given, Mapping) else agents
    for agent in set(chosen) - set(agents):
        raise InputError(f"the option '{key}' names no agent {agent!r}. {suggest(str(agent), map(str, agents))}")
    try:
        rows = np.asarray_chkfinite(list(given.values()) if isinstance(given, Mapping) else given, np.float64)
        if rows.shape[-1:] != (len(COLUMNS[key]),) and chosen:
            raise ValueError
        rows = np.broadcast_to(rows, (len(chosen), rows.shape[-1]))
    except (TypeError, ValueError):
        raise InputError(f"the option '{key}' is [{', '.join(COLUMNS[key])}], or that for each agent.") from None
    index = {agent: number for number, agent in enumerate(agents)}
    return {index[agent]: row for agent, row in zip(chosen, rows)}
