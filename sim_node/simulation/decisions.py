"""When a group's robots decide: all together, or each on a clock of its own."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from sim_node.core.errors import SettingError
from sim_node.core.model import GroupModel
from sim_node.core.state import Array, Arrays
from sim_node.engine.world import World
from sim_node.plugins.controllers.base import Controller


class DecisionTimes:
    def __init__(self, params: Any, world: World, group: GroupModel) -> None:
        self._world, self._jitter, self._path = world, params.jitter, f"{group.name}/controller/clock"
        self._schedule = world.clock.at_rate(params.period and 1 / params.period)
        self.period: float = self._schedule.period * world.model.step
        if self._jitter:
            if params.period is None:
                raise SettingError(("jitter",), "needs a `period` to vary. Add one, of several steps.")
            self._next = world.state.declare(self._path, {"next": Array(fill=np.nan)}, group.name, group.count).next

    def due(self) -> bool | np.ndarray:
        """Whether all are due, or the indices of those that are. Their next times are then drawn."""
        clock = self._world.clock
        if not self._jitter:
            return self._schedule.due(clock.tick)
        rng = self._world.streams.get(self._path)
        # Newcomers start anywhere in a cycle, so that nobody acts in step even at first.
        if (new := np.isnan(self._next)).any():
            self._next[new] = clock.time + self.period * rng.random(new.sum())
        due = np.flatnonzero(self._next <= clock.time + clock.step / 2)
        self._next[due] += np.maximum(self.period * (1 + self._jitter * rng.standard_normal(len(due))), clock.step)
        return due if len(due) else False


@contextlib.contextmanager
def narrowed(controller: Controller, indices: np.ndarray) -> Iterator[None]:
    """Let a controller see only some of its robots, and keep what it writes for them."""
    robots, wholes = controller.robots, (controller.memory, controller.outputs)
    parts = [Arrays({name: array[indices] for name, array in vars(whole).items()}) for whole in wholes]
    controller.robots = dataclasses.replace(robots, count=len(indices), indices=indices)
    controller.memory, controller.outputs = parts
    try:
        yield
    finally:
        controller.robots, (controller.memory, controller.outputs) = robots, wholes
    for whole, part in zip(wholes, parts):
        for name, array in vars(whole).items():
            array[indices] = getattr(part, name)
