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
        self._world, self._group, self._jitter = world, group, params.jitter
        self._schedule = world.clock.at_rate(params.period and 1 / params.period)
        self.period: float = self._schedule.period * world.model.step
        if self._jitter:
            if params.period is None:
                raise SettingError(("jitter",), "needs a `period` to vary. Add one, of several steps.")
            declared, self._rng = {"next": Array(fill=np.nan)}, world.robot_rng(group, "controller/clock")
            self._next = world.state.declare(f"{group.name}/controller/clock", declared, group.name, group.count).next

    def due(self) -> bool | np.ndarray:
        """Whether all are due, or the indices of those that are. Their next times are then drawn."""
        world, step = self._world, self._world.model.step
        if not self._jitter:
            return world.due(self._schedule, self._group)
        now = world.clock.seconds(world.own_ticks(self._group))
        # Newcomers start anywhere in a cycle, so that nobody acts in step even at first.
        if (new := np.isnan(self._next)).any():
            self._next[new] = (now + self.period * self._rng.uniform("first"))[new]
        due = np.flatnonzero(self._next <= now + step / 2)
        self._next[due] += np.maximum(self.period * (1 + self._jitter * self._rng.of(due).normal("period")), step)
        return due if len(due) else False


@contextlib.contextmanager
def narrowed(controller: Controller, indices: np.ndarray) -> Iterator[None]:
    """Let a controller see only some of its robots, and keep what it writes for them."""
    robots, rng, wholes = controller.robots, controller.robot_rng, (controller.memory, controller.outputs)
    parts = [Arrays({name: array[indices] for name, array in vars(whole).items()}) for whole in wholes]
    controller.robots = dataclasses.replace(robots, count=len(indices), indices=indices)
    controller.robot_rng, (controller.memory, controller.outputs) = rng.of(indices), parts
    try:
        yield
    finally:
        controller.robots, controller.robot_rng, (controller.memory, controller.outputs) = robots, rng, wholes
    for whole, part in zip(wholes, parts):
        for name, array in vars(whole).items():
            array[indices] = getattr(part, name)
