"""One group of robots at work: its drive, sensors, controller, faults and commands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sim_node.controllers.base import Controller, Robots, decide
from sim_node.core.errors import PluginError, UnknownName, describe, suggest
from sim_node.core.model import GroupModel
from sim_node.core.state import Array
from sim_node.drives.base import Drive
from sim_node.faults.base import Fault
from sim_node.kernels.commands import choose_commands
from sim_node.scenario.compile import Plan
from sim_node.scenario.plugins import Chosen
from sim_node.sensors.base import Sensor
from sim_node.world.world import World

FOREVER = np.iinfo(np.int64).max


def robots_of(plan: Plan, group: str, count: int) -> Robots:
    assert plan.drive
    sensors = {name: sensor.params for name, sensor in plan.sensors.items()}
    return Robots(group, count, plan.body.radius, plan.drive.cls, plan.drive.params, sensors)


class Readings(Mapping[str, np.ndarray]):
    """A group's latest readings by sensor name, and `odom`. Each is worked out when it is asked for."""

    def __init__(self, drive: Drive, sensors: Mapping[str, Sensor]) -> None:
        self._drive, self._sensors = drive, sensors

    def __getitem__(self, name: str) -> np.ndarray:
        if name == "odom":
            return self._drive.odometry()
        if name not in self._sensors:
            raise UnknownName(f"group '{self._drive.group.name}' has no sensor '{name}'. {suggest(name, self)}")
        values = self._sensors[name].read().view()
        values.flags.writeable = False
        return values

    def __iter__(self) -> Iterator[str]:
        return iter([*self._sensors, "odom"])

    def __len__(self) -> int:
        return len(self._sensors) + 1


class Crew:
    def __init__(self, world: World, group: GroupModel, plan: Plan, faults: Sequence[Chosen]) -> None:
        assert plan.drive
        self.world, self.group, self.plan = world, group, plan
        with plan.drive.building():
            self.drive: Drive = plan.drive.cls(plan.drive.params, world, f"{group.name}/drive", group)
            self.drive.setup()
        self.sensors: dict[str, Sensor] = {}
        for name, chosen in plan.sensors.items():
            with chosen.building():
                self.sensors[name] = chosen.cls(chosen.params, world, name, self.drive)
                self.sensors[name].setup()
        self.faults: list[Fault] = []
        for chosen in faults:
            with chosen.building():
                path = f"{group.name}/faults/{chosen.keys[-1]}"
                self.faults.append(chosen.cls(chosen.params, world, path, self.drive, self.sensors))
                self.faults[-1].setup()
        self.readings = Readings(self.drive, self.sensors)
        self.controller = self._build_controller(plan.controller) if plan.controller else None

        command = Array((len(self.drive.command_fields),))
        declared = {"outside": command, "outside_until": Array((), np.int64), "own": command}
        self.commands = world.state.declare(f"{group.name}/commands", declared, group.name, group.count)
        self._chosen = np.zeros_like(self.commands.own)

    def _build_controller(self, chosen: Chosen) -> Controller:
        world, period = self.world, chosen.params.period
        self._decisions = world.clock.at_rate(period and 1 / period)
        robots, dt = (
            robots_of(self.plan, self.group.name, self.group.count),
            self._decisions.period * world.model.step,
        )
        with chosen.building():
            controller = chosen.cls(chosen.params, robots, dt, world.state, world.streams)
            controller.setup()
        return controller

    def _arriving(self, indices: np.ndarray) -> np.ndarray:
        """Which of the commands for these robots get past the faults."""
        arrives = np.ones(len(indices), np.bool_)
        for fault in self.faults:
            arrives &= ~fault.lost(indices)
        return arrives

    def command(self, indices: np.ndarray, commands: np.ndarray, timeout: float | None) -> None:
        """Hold finite outside commands (len(indices), k) from the next step on."""
        if self.faults:
            arrives = self._arriving(indices)
            indices, commands = indices[arrives], commands[arrives]
        clock = self.world.clock
        self.commands.outside[indices] = commands
        self.commands.outside_until[indices] = clock.tick + clock.ticks(timeout) if timeout else FOREVER

    def decide(self) -> None:
        tick = self.world.clock.tick
        if self.controller and self.group.count and self._decisions.due(tick):
            commands = decide(self.controller, self.readings, tick, self.group.name_of)
            rows = self._arriving(np.arange(len(commands))) if self.faults else slice(None)
            self.commands.own[rows] = commands[rows]

    def apply_commands(self) -> None:
        held = self.commands
        choose_commands(held.outside, held.outside_until, held.own, self.world.clock.tick, self._chosen)
        for fault in self.faults:
            fault.before_drive(self._chosen)
        self.drive.apply(self._chosen)

    def sense(self, moved: bool) -> None:
        """Take the readings that are due, after a step or else at the start."""
        tick = self.world.clock.tick
        if moved:
            self.drive.update_odometry()
        for sensor in self.sensors.values():
            try:
                if moved:
                    sensor.track()
                if sensor.schedule.due(tick):
                    sensor.take()
                    sensor.output.tick.fill(tick)
                    if self.faults:
                        sensor.output.fresh.fill(True)
                        for fault in self.faults:
                            fault.after_sensing(sensor)
            except Exception as error:
                raise PluginError(f"sensor {sensor.path} failed at step {tick}: {describe(error)}") from error

    def look_again(self) -> None:
        """Let readings follow a teleport, spawn or delete, except where a fault governs them."""
        governed = {getattr(fault, "sensor", None) for fault in self.faults}
        for sensor in self.sensors.values():
            if sensor not in governed:
                sensor.refresh()
