"""One moment of a world, copied out so that another thread can draw it while the world goes on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sim_node.core.model import Model
from sim_node.scenario.compile import Scenario
from sim_node.simulation.engine import Engine
from sim_node.viewer.inspection import Inspection, Inspector
from sim_node.viewer.looks import Look, look_of
from sim_node.viewer.setting import Setting, survey
from sim_node.viewer.trails import Trail, Trails


@dataclass(frozen=True, eq=False)
class Frame:
    time: float  # s
    scenario: Scenario
    model: Model
    setting: Setting
    looks: tuple[Look, ...]  # the same object for as long as the members are
    position: np.ndarray  # (n, 3) m, map frame
    yaw: np.ndarray  # (n,) rad
    color: np.ndarray  # (n, 3) RGB
    shown: np.ndarray  # (n,) false for what is used up or absent
    trail: Trail
    selected: Inspection | None


def _same_members(one: Model, other: Model) -> bool:
    return list(one.groups) == list(other.groups) and all(
        first.body is second.body
        and np.array_equal(first.roster.numbers, second.roster.numbers)
        and first.roster.given_names == second.roster.given_names
        for first, second in zip(one.groups.values(), other.groups.values())
    )


class Framer:
    """Makes frames. It only reads, and only on the thread that owns the engine."""

    def __init__(self) -> None:
        self.selected = ""  # a body's name; any thread may set it
        self._model: Model | None = None
        self._surveyed: tuple[Scenario, Setting] | None = None
        self._looks: tuple[Look, ...] = ()
        self._trails, self._inspector = Trails(), Inspector()
        self._is_interrupted, self._tick = False, 0

    def note(self, engine: Engine) -> None:
        """Remember what later frames need of this step."""
        model, tick = engine.world.model, engine.world.clock.tick
        if model is not self._model:
            # A save replaces the engine too, and should neither cut trails nor end a drag.
            if self._model is None or not _same_members(model, self._model):
                self._looks = tuple(look_of(engine, group) for group in model.groups.values() if group.count)
                self.interrupt()
            self._model = model
        if self._is_interrupted or tick < self._tick:
            self._is_interrupted, self._trails, self._inspector = False, Trails(), Inspector()
        self._tick = tick
        self._inspector.note(engine, self.selected)
        self._trails.note(engine, self._inspector.row)

    def interrupt(self) -> None:
        """The next step does not follow from the last. Any thread may say so."""
        self._is_interrupted = True

    def frame(self, engine: Engine, has_readings: Callable[[str, str], bool] = lambda group, sensor: True) -> Frame:
        world, scenario = engine.world, engine.scenario
        if self._surveyed is None or self._surveyed[0] is not scenario:
            self._surveyed = scenario, survey(scenario, self._surveyed)
        self.note(engine)
        setting, bodies = self._surveyed[1], world.bodies
        shown = np.empty(world.model.body_count, np.bool_)
        for group in world.model.groups.values():
            shown[group.rows] = world.drawn(group)
        return Frame(
            time=world.clock.time,
            scenario=scenario,
            model=world.model,
            setting=setting,
            looks=self._looks,
            position=np.column_stack([bodies.pose[:, :2], bodies.z]),
            yaw=bodies.pose[:, 2].copy(),
            color=bodies.color.copy(),
            shown=shown,
            trail=self._trails.so_far(),
            selected=self._inspector.inspect(engine, has_readings),
        )
