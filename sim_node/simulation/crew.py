"""One group of robots at work: its drive, sensors, controller, faults and commands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sim_node.actuators.base import Actuator
from sim_node.controllers.base import Controller, Robots, decide
from sim_node.core.errors import PLUGIN_FAILURES, PluginError, UnknownName, describe, suggest
from sim_node.core.model import GroupModel
from sim_node.core.state import Array, Arrays
from sim_node.drives.base import Drive
from sim_node.faults.base import Fault
from sim_node.kernels.commands import choose_commands
from sim_node.scenario.plans import Plan
from sim_node.scenario.plugins import Chosen
from sim_node.sensors.base import Sensor
from sim_node.simulation.decisions import DecisionTimes, narrowed
from sim_node.simulation.journal import Journal
from sim_node.world.world import World

FOREVER = np.iinfo(np.int64).max


def robots_of(plan: Plan, group: str, count: int) -> Robots:
    assert plan.drive
    sensors = {name: sensor.params for name, sensor in plan.sensors.items()}
    actuators = {name: actuator.params for name, actuator in plan.actuators.items()}
    return Robots(group, count, plan.body.radius, plan.drive.cls, plan.drive.params, sensors, actuators)


class Readings(Mapping[str, np.ndarray]):
    """A group's latest readings by sensor name, and `odom`. Each is worked out when it is asked for."""

    def __init__(self, drive: Drive, sensors: Mapping[str, Sensor], indices: np.ndarray | None = None) -> None:
        self._drive, self._sensors, self._indices = drive, sensors, indices

    def __getitem__(self, name: str) -> np.ndarray:
        if name == "odom":
            return self._drive.odometry()[slice(None) if self._indices is None else self._indices]
        if name not in self._sensors:
            raise UnknownName(f"group '{self._drive.group.name}' has no sensor '{name}'. {suggest(name, self)}")
        sensor = self._sensors[name]
        values = sensor.read().view() if self._indices is None else sensor.read_rows(self._indices)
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
        self.journal = Journal()
        with plan.drive.building():
            self.drive: Drive = plan.drive.cls(plan.drive.params, world, f"{group.name}/drive", group)
            self.drive.setup()
        self.actuators: dict[str, Actuator] = {}
        for name, chosen in plan.actuators.items():
            with chosen.building():
                self.actuators[name] = chosen.cls(chosen.params, world, name, group)
                self.actuators[name].setup()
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
        world, robots = self.world, robots_of(self.plan, self.group.name, self.group.count)
        with chosen.building():
            self._turns = DecisionTimes(chosen.params, world, self.group)
            controller = chosen.cls(chosen.params, robots, self._turns.period, world.state, world.streams)
            controller.outputs = Arrays({name: actuator.value for name, actuator in self.actuators.items()})
            controller.setup()
        return controller

    def link(self) -> None:
        plan = self.plan
        for chosen, plugin in zip(
            [plan.drive, *plan.actuators.values(), *plan.sensors.values()],
            [self.drive, *self.actuators.values(), *self.sensors.values()],
        ):
            assert chosen
            with chosen.building():
                plugin.link()

    def start_odometry(self, members: slice = slice(None)) -> None:
        """Call once these members have been placed."""
        if self.plan.ros.odom_origin == "map":
            self.drive.state.odom_pose[members] = self.world.bodies.pose[self.group.rows][members]

    def _arriving(self, indices: np.ndarray) -> np.ndarray:
        """Which of the commands for these robots get past the faults."""
        arrives = np.ones(len(indices), np.bool_)
        for fault in self.faults:
            arrives &= ~fault.lost(indices)
        return arrives

    def command(self, indices: np.ndarray, commands: np.ndarray, timeout: float | None) -> None:
        """Hold finite outside commands (len(indices), k) from the next step on."""
        arrives, clock = self._arriving(indices) if self.faults else slice(None), self.world.clock
        self.commands.outside[indices[arrives]] = commands[arrives]
        self.commands.outside_until[indices[arrives]] = clock.tick + clock.ticks(timeout) if timeout else FOREVER
        self.journal.note("command", group=self.group.name, robots=indices, values=commands, timeout=timeout)

    def release(self, indices: np.ndarray) -> None:
        self.commands.outside_until[indices] = 0
        self.journal.note("release", group=self.group.name, robots=indices)

    def set(self, actuator: str, indices: np.ndarray, values: np.ndarray) -> None:
        """Give an actuator finite values (len(indices), ...) from outside."""
        self.actuators[actuator].value[indices] = values
        self.journal.note("set", group=self.group.name, actuator=actuator, robots=indices, values=values)

    def decide(self) -> None:
        if not (self.controller and self.group.count):
            return
        due, tick = self._turns.take(), self.world.clock.tick
        if due is True:
            commands = decide(self.controller, self.readings, tick, self.group.name_of)
            rows = self._arriving(np.arange(len(commands))) if self.faults else slice(None)
            self.commands.own[rows] = commands[rows]
        elif isinstance(due, np.ndarray):
            with narrowed(self.controller, due):
                readings = Readings(self.drive, self.sensors, due)
                commands = decide(self.controller, readings, tick, lambda row: self.group.name_of(int(due[row])))
            arrives = self._arriving(due)
            self.commands.own[due[arrives]] = commands[arrives]

    def apply_commands(self) -> None:
        held = self.commands
        choose_commands(held.outside, held.outside_until, held.own, self.world.clock.tick, self._chosen)
        working: Fault | Drive | Actuator = self.drive
        try:
            for working in self.faults:
                working.before_drive(self._chosen)
            (working := self.drive).apply(self._chosen)
            for working in self.actuators.values():
                working.act()
        except PLUGIN_FAILURES as error:
            raise PluginError(f"{working.path} failed at step {self.world.clock.tick}: {describe(error)}") from error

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
            except PLUGIN_FAILURES as error:
                raise PluginError(f"sensor {sensor.path} failed at step {tick}: {describe(error)}") from error

    def look_again(self) -> None:
        """Let readings follow a teleport, spawn or delete, except where a fault governs them."""
        governed = {getattr(fault, "sensor", None) for fault in self.faults}
        for sensor in self.sensors.values():
            if sensor not in governed:
                sensor.refresh()
