"""One group of robots at work: its drive, sensors, controller, faults and commands."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sim_node.core.errors import (
    PLUGIN_FAILURES,
    InputError,
    Named,
    PluginError,
    SettingError,
    UnknownName,
    describe,
    suggest,
)
from sim_node.core.model import GroupModel
from sim_node.core.state import Array, Arrays
from sim_node.engine.kernels.commands import choose_commands, hold_commands
from sim_node.engine.known_map import known_map
from sim_node.engine.world import World
from sim_node.plugins.actuators.base import Actuator
from sim_node.plugins.base import PluginSpec
from sim_node.plugins.controllers.base import Controller, Robots, decide
from sim_node.plugins.draws import Draws
from sim_node.plugins.drives.base import Drive
from sim_node.plugins.drives.imperfections import MotorSettings
from sim_node.plugins.faults.base import Fault
from sim_node.plugins.imperfections.delivery import Delivery
from sim_node.plugins.imperfections.motors import Motors
from sim_node.plugins.info import FleetInfo, read_column
from sim_node.plugins.sensors.base import RaySensor, Sensor
from sim_node.plugins.tasks.goals import Goals
from sim_node.scenario.compile import Scenario, applies_to
from sim_node.simulation.decisions import DecisionTimes, narrowed
from sim_node.simulation.events import EventBus

FOREVER = np.iinfo(np.int64).max


def robots_of(scenario: Scenario, group: str, count: int, name_of: Callable[[int], str] | None = None) -> Robots:
    plan, info = scenario.plans[group], scenario.robots[group]
    sensors = {name: sensor.params for name, sensor in plan.sensors.items()}
    actuators = {name: actuator.params for name, actuator in plan.actuators.items()}
    drive = info.drive_spec
    return Robots(
        group,
        count,
        plan.body.radius,
        drive.cls,
        drive.params,
        Named(f"group '{group}' has no sensor", sensors),
        Named(f"group '{group}' has no actuator", actuators),
        info,
        name_of or (lambda index: f"{group}_{index}"),
        range(count),
    )


class Readings(Mapping[str, np.ndarray]):
    """A group's latest readings by sensor name, `odom`, and `map`, which is no array. Each is worked out on demand."""

    def __init__(self, drive: Drive, sensors: Mapping[str, Sensor], indices: np.ndarray | None = None) -> None:
        self._drive, self._sensors, self._indices = drive, sensors, indices

    def __getitem__(self, name: str) -> Any:
        if name == "odom":
            return self._drive.odometry()[slice(None) if self._indices is None else self._indices]
        if name not in self._sensors:
            if name == "map":
                return known_map(self._drive.world, self._drive.group.rows.start)
            if "." in name:
                return read_column(name, self.__getitem__, self._drive.robot_info.sensors)
            raise UnknownName(f"group '{self._drive.group.name}' has no sensor '{name}'. {suggest(name, self)}")
        sensor = self._sensors[name]
        values = sensor.read().view() if self._indices is None else sensor.read_rows(self._indices)
        values.flags.writeable = False
        return values

    def __iter__(self) -> Iterator[str]:
        return iter([*self._sensors, "odom"])

    def __len__(self) -> int:
        return len(self._sensors) + 1


class GroupRuntime:
    def __init__(self, world: World, group: GroupModel, scenario: Scenario) -> None:
        plan, self._scenario, robot = scenario.plans[group.name], scenario, scenario.robots[group.name]
        # Before anything is built from them, so that a mistake in them is laid at its own setting.
        _, self._sensor_infos = robot.drive, robot.sensors
        assert plan.drive
        self.world, self.group, self.plan = world, group, plan
        self.events, first_plugin = EventBus(), len(world.plugins)
        with plan.drive.building():
            self.drive: Drive = plan.drive.cls(plan.drive.params, world, f"{group.name}/drive", group)
            self.drive.robot_info = robot
            self.drive.setup()
        self.actuators: dict[str, Actuator] = {}
        for name, spec in plan.actuators.items():
            with spec.building():
                self.actuators[name] = spec.cls(spec.params, world, name, group)
                self.actuators[name].setup()
        self.sensors: dict[str, Sensor] = {}
        for name, spec in plan.sensors.items():
            with spec.building():
                self.sensors[name] = spec.cls(spec.params, world, name, self.drive)
                self.sensors[name].setup()
                if robot.sensors[name].shape not in (None, self.sensors[name].output.values.shape[1:]):
                    raise SettingError((), "its `reading` and its `describe_output` give different shapes. Keep one.")
        self.faults: list[Fault] = []
        for spec in (each for each in scenario.faults if applies_to(each, group.name, scenario.plans)):
            with spec.building():
                path = f"{group.name}/faults/{spec.keys[-1]}"
                self.faults.append(spec.cls(spec.params, world, path, self.drive, self.sensors))
                self.faults[-1].setup()
        self._add_imperfections()
        self._draws = [plugin for plugin in world.plugins[first_plugin:] if isinstance(plugin, Draws)]
        self.readings = Readings(self.drive, self.sensors)
        self.controller = self._build_controller(plan.controller) if plan.controller else None

        command = Array((len(self.drive.command_fields),))
        declared = {"outside": command, "outside_until": Array((), np.int64), "own": command}
        self.commands = world.state.declare(f"{group.name}/commands", declared, group.name, group.count)
        self._chosen = np.zeros_like(self.commands.own)

    def _add_imperfections(self) -> None:
        """They come after the faults: nearest to the drive, and last to touch a reading."""
        assert self.plan.drive
        self._deliveries: list[Delivery] = []
        for name, sensor in self.sensors.items():
            if self._sensor_infos[name].arrives_late:
                with self.plan.sensors[name].building():
                    self._deliveries.append(Delivery(sensor))
        self.faults += self._deliveries
        if isinstance(self.drive.params.motors, MotorSettings):
            with self.plan.drive.building():
                self.faults.append(Motors(self.drive))

    def draw_settings(self, members: slice | np.ndarray, seeds: Sequence[int]) -> None:
        """Give members their own values of the settings that are ranges. `seeds` has one for each of their worlds."""
        if self._draws and len(numbers := self.group.roster.numbers[members]):
            if (worlds := self.world.model.worlds) > 1:
                numbers = numbers % (self.group.count // worlds)
            each = np.repeat([int(seed) % 2**62 for seed in seeds], len(numbers) // len(seeds))
            for draws in self._draws:
                draws.draw(members, each, np.ascontiguousarray(numbers))

    def _build_controller(self, spec: PluginSpec) -> Controller:
        world, robots = self.world, robots_of(self._scenario, self.group.name, self.group.count, self.group.name_of)
        with spec.building():
            self._decision_times = DecisionTimes(spec.params, world, self.group)
            controller = spec.cls(spec.params, robots, self._decision_times.period, world.state, world.streams)
            controller.outputs = Arrays({name: actuator.value for name, actuator in self.actuators.items()})
            controller.setup()
        return controller

    @cached_property
    def info(self) -> FleetInfo:
        sensors = {}
        for name, sensor in self.sensors.items():
            values = sensor.output.values
            sensors[name] = dataclasses.replace(
                self._sensor_infos[name], shape=values.shape[1:], dtype=values.dtype.name
            )
        return dataclasses.replace(self._scenario.fleet_info(self.group.name), sensors=sensors)

    def link(self) -> None:
        plan = self.plan
        for spec, plugin in zip(
            [plan.drive, *plan.actuators.values(), *plan.sensors.values()],
            [self.drive, *self.actuators.values(), *self.sensors.values()],
        ):
            assert spec
            with spec.building():
                plugin.link()

    def start_odometry(self, members: slice | np.ndarray = slice(None)) -> None:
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
        clock, held, arrived = self.world.clock, self.commands, (indices, commands)
        if self.faults:
            arrives = self._arriving(indices)
            arrived = indices[arrives], commands[arrives]
        until = clock.tick + clock.ticks(timeout) if timeout else FOREVER
        assert commands.shape == (len(indices), held.outside.shape[1])
        hold_commands(*arrived, until, held.outside, held.outside_until)
        self.events.publish("command", group=self.group.name, robots=indices, values=commands, timeout=timeout)

    def release(self, indices: np.ndarray) -> None:
        self.commands.outside_until[indices] = 0
        self.events.publish("release", group=self.group.name, robots=indices)

    def set(self, actuator: str, indices: np.ndarray, values: np.ndarray) -> None:
        """Give an actuator finite values (len(indices), ...) from outside."""
        self.actuators[actuator].value[indices] = values
        self.events.publish("set", group=self.group.name, actuator=actuator, robots=indices, values=values)

    def send_goals(self, indices: np.ndarray, goals: np.ndarray) -> None:
        """(len(indices), 3) x, y and yaw, which may be NaN for any. A NaN for x cancels."""
        self.goals.send(indices, goals)
        self.events.publish("goal", group=self.group.name, robots=indices, values=goals)

    @property
    def goals(self) -> Goals:
        for sensor in self.sensors.values():
            if isinstance(sensor, Goals):
                return sensor
        raise InputError(f"group '{self.group.name}' takes no goals. Give it `goals: []`, or the controller navigate.")

    def decide(self) -> None:
        if not (self.controller and self.group.count):
            return
        due, tick = self._decision_times.due(), self.world.clock.tick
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
                    self._take_reading(sensor)
            except PLUGIN_FAILURES as error:
                raise PluginError(f"sensor {sensor.path} failed at step {tick}: {describe(error)}") from error
        for delivery in self._deliveries:
            delivery.deliver()

    def _take_reading(self, sensor: Sensor) -> None:
        sensor.sample()
        sensor.output.tick.fill(self.world.clock.tick)
        if self.faults:
            sensor.output.fresh.fill(True)
            for fault in self.faults:
                fault.after_sensing(sensor)

    def take_first_readings(self, members: slice | np.ndarray) -> None:
        """For members that have just been placed. A sensor serves all at once, so the others get back what they had."""
        world = self.world
        for sensor in self.sensors.values():
            if isinstance(sensor, RaySensor) and sensor.schedule.due(world.clock.tick) and not self.faults:
                # Reading again would give the others the same.
                self._take_reading(sensor)
                continue
            sensor.read()
            arrays = [each for holder in (sensor, *self.faults) for each in vars(holder.state).values()]
            kept = [(array, array.copy()) for array in (*arrays, *vars(sensor.output).values())]
            self._take_reading(sensor)
            sensor.read()
            for array, earlier in kept:
                earlier[members] = array[members]
                array[:] = earlier

    def refresh_sensors(self) -> None:
        """Let readings follow a teleport, spawn or delete, except where a fault governs them."""
        governed = {getattr(fault, "sensor", None) for fault in self.faults}
        for sensor in self.sensors.values():
            if sensor not in governed:
                sensor.refresh()
