from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import SettingError, UnknownName, check_known
from sim_node.core.model import ROBOT, GroupModel
from sim_node.core.state import Array
from sim_node.engine.placement import free_pose
from sim_node.plugins.actuators.signal import Signal
from sim_node.plugins.observers.base import Observer
from sim_node.plugins.sensors.energy import Energy

NEVER = np.iinfo(np.int64).max


class Item(Observer):
    """Makes static objects vanish when a robot's centre is on their footprint: energy items, gates, switches.

    Of several robots on one item, the seed picks one. Adds the metric GROUP_taken.
    """

    class Params(kinds.Params):
        footprint: kinds.NonNegative = Field(
            0.0,
            description="The radius within which a robot takes the item, in metres. With 0, only a switch can trigger "
            "it.",
        )
        footprint_box: tuple[kinds.Size, kinds.Size] | None = Field(
            None, description="The length and width of a rectangular footprint, in metres, in place of `footprint`."
        )
        energy: kinds.NonNegative = Field(
            0.0, description="The energy that the item adds to the energy sensor of the robot that takes it."
        )
        gives: Literal["all", "asked", "asked_and_regrows_sooner"] = Field(
            "all",
            description="Whether a robot gets all the energy, or the share that its signal actuator `request` asks "
            "for. The third choice also shortens `regrow` to that share.",
        )
        opens: str | None = Field(None, description="The name of another item, which this one triggers.")
        regrow: kinds.NonNegative | None = Field(
            None, description="The time until a taken item returns, in seconds. It never returns if absent."
        )
        relocate: bool = Field(
            False, description="Whether the item returns at a random free place, and not at its own."
        )
        zone: str | None = Field(None, description="The zone in which a relocated item returns.")
        overwrite: bool = Field(False, description="Whether the item returns even if something stands in its place.")

    params: Params
    group: GroupModel

    def arrays(self) -> Mapping[str, Array]:
        return {"returns_at": Array((), np.int64, NEVER), "taken": Array((), np.int64, overall=np.add)}

    def setup(self) -> None:
        if self.group is None or not self.group.body.static:
            raise SettingError((), "belongs in the `observers` of objects with `body: {static: true}`.")
        check_known(("zone",), "zone", self.params.zone, self.world.zones)
        box = self.params.footprint_box
        self._reach = float(np.hypot(*box)) / 2 if box else self.params.footprint

    def start(self) -> None:
        if self.params.opens is not None:
            try:
                self._opened()
            except UnknownName as error:
                raise SettingError(("opens",), str(error)) from None

    def _opened(self) -> tuple[Item, int]:
        assert self.params.opens
        group, index = self.world.model.find(self.params.opens)
        items = self.world.plugins_of(Item, group.name)
        if not items:
            raise UnknownName(f"'{self.params.opens}' is not an item. Give its group an observer of type item.")
        return items[0], index

    def before_step(self) -> None:
        for index in np.flatnonzero(self.state.returns_at <= self.world.clock.tick).tolist():
            self._regrow(index)
        if not self._reach:
            return
        world = self.world
        pairs = world.scene().near(self.group.rows, self._reach)
        if not len(pairs):
            return
        pairs = pairs[world.bodies.solid[pairs[:, 0]] & (world.model.shapes.kind[pairs[:, 1]] == ROBOT)]
        if box := self.params.footprint_box:
            item, robot = world.bodies.pose[pairs[:, 0]], world.bodies.pose[pairs[:, 1]]
            offset = ((robot - item)[:, :2] @ [1, 1j]) * np.exp(-1j * item[:, 2])
            pairs = pairs[(np.abs(offset.real) <= box[0] / 2) & (np.abs(offset.imag) <= box[1] / 2)]
        for row, robot_row in self.rng.permutation(pairs).tolist() if len(pairs) else ():
            self.trigger(row - self.group.rows.start, robot_row)

    def trigger(self, index: int, robot_row: int | None = None) -> None:
        params, world, row = self.params, self.world, self.group.rows.start + index
        if not world.bodies.solid[row]:
            return
        world.set_solid(row, False)
        share = 1.0 if robot_row is None else self._feed(robot_row)
        self.state.taken[index] += 1
        if params.regrow is not None:
            delay = params.regrow * (share if params.gives == "asked_and_regrows_sooner" else 1.0)
            self.state.returns_at[index] = world.clock.tick + max(world.clock.ticks(delay), 1)
        if params.opens is not None and world.model.has(params.opens):
            other, other_index = self._opened()
            other.trigger(other_index)

    def _feed(self, robot_row: int) -> float:
        """Returns the share that the robot asked for."""
        group = next(each for each in self.world.model.groups.values() if robot_row < each.rows.stop)
        index, share = robot_row - group.rows.start, 1.0
        for signal in self.world.plugins_of(Signal, group.name) if self.params.gives != "all" else ():
            if signal.name == "request":
                share = float(np.clip(np.nan_to_num(signal.value[index, 0]), 0, 1))
        for store in self.world.plugins_of(Energy, group.name)[:1]:
            store.give(index, share * self.params.energy)
        return share

    def _regrow(self, index: int) -> None:
        """It stays away, and is tried again in the next step, if there is no room."""
        world, row = self.world, self.group.rows.start + index
        world.set_solid(row, True)
        if self.params.relocate:
            if pose := free_pose(world, self.group, row, self.params.zone, self.rng):
                world.teleport(self.group.name_of(index), pose)
            has_room = pose is not None
        else:
            movable = world.model.shapes.inverse_mass > 0
            has_room = self.params.overwrite or not (world.gaps(row, 0.0)[1][movable] < 0).any()
        if has_room:
            self.state.returns_at[index] = NEVER
        else:
            world.set_solid(row, False)

    def metrics(self) -> Mapping[str, float]:
        return {f"{self.group.name}_taken": self.overall("taken")}
