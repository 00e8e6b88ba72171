"""A robot's settings, from which its plug-ins work out what they declare. No world is needed for that."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sim_node.core import limits
from sim_node.core.model import Body
from sim_node.engine.world import Surroundings
from sim_node.plugins.base import PluginSpec
from sim_node.plugins.info import Column, DriveInfo, SensorInfo, WheelInfo

# A robot that cannot move along some axis can still be pushed along it, and bounds need some width.
MIN_TOP_SPEED = 0.01
# With more commands than this there are too many combinations of their limits to try.
MAX_COMBINED_COMMANDS = 12


@dataclass(frozen=True)
class RobotInfo:
    body: Body
    drive_spec: PluginSpec
    sensor_specs: Mapping[str, PluginSpec]
    surroundings: Surroundings
    dt: float  # s, one step
    group_count: int
    duration: float = math.inf  # s for which bounds must hold

    @property
    def radius(self) -> float:
        return self.body.radius

    @cached_property
    def drive(self) -> DriveInfo:
        cls, params = self.drive_spec.cls, self.drive_spec.params
        with self.drive_spec.building():
            largest = map(float, cls.limits(params))
            commands = [
                Column(name, low=-each, high=each) for name, each in zip(cls.fields(params), largest, strict=True)
            ]
            wheels = [WheelInfo(*wheel) for wheel in cls.describe_wheels(params, self.body)]
            return DriveInfo(commands, wheels, cls.raw_topic, cls.turns_on_spot, cls.takes_wrench)

    @cached_property
    def sensors(self) -> dict[str, SensorInfo]:
        infos = {}
        for name, spec in self.sensor_specs.items():
            with spec.building():
                info, params = spec.cls.describe_output(spec.params, self), spec.params
                height = self.body.height / 2 if info.height is None else info.height
                infos[name] = dataclasses.replace(info, rate=params.rate, best_effort=params.best_effort, height=height)
        return infos

    @cached_property
    def max_twist(self) -> tuple[float, float]:
        """The speed (m/s) and turn rate (rad/s) that commands can ask for, or the force and torque."""
        cls, params = self.drive_spec.cls, self.drive_spec.params
        limit = cls.limits(params)
        adds_up = cls.works_by_forces or len(limit) > MAX_COMBINED_COMMANDS
        commands = np.diag(limit) if adds_up else np.array(list(itertools.product(*((-each, each) for each in limit))))
        twist = np.zeros((len(commands), 3))
        try:
            cls.to_twist(params, commands.astype(np.float64), twist)
        except NotImplementedError:
            return limits.SPEED, limits.SPEED
        largest = np.abs(twist).sum(axis=0) if adds_up else np.abs(twist).max(axis=0)
        speed, turn_rate = np.nan_to_num([max(largest[:2]), largest[2]], nan=limits.SPEED, posinf=limits.SPEED)
        return max(float(speed), MIN_TOP_SPEED), max(float(turn_rate), MIN_TOP_SPEED)

    @cached_property
    def top_speeds(self) -> tuple[float, float]:
        """The speed (m/s) and turn rate (rad/s) that it can reach by itself."""
        if not self.drive.takes_wrench:
            return self.max_twist
        (force, torque), body = self.max_twist, self.body
        seconds = min(self.duration, 1 / body.damping if body.damping else math.inf)
        return min(force / body.mass * seconds, limits.SPEED), min(torque / body.moment * seconds, limits.SPEED)

    def top_speed_at(self, distance: float) -> float:
        """m/s of a point this many metres from the body's origin."""
        return math.sqrt(2) * self.top_speeds[0] + self.top_speeds[1] * distance
