"""What `Field` hands back."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sim_node.core.errors import InputError, suggest
from sim_node.simulation.api import Simulation
from sim_node.simulation.groups import Bodies, Group

FACES = {"front": 0.0, "left": math.pi / 2, "rear": math.pi, "right": -math.pi / 2}


class ZoneHandle:
    def __init__(self, simulation: Simulation, name: str) -> None:
        self._simulation, self.name = simulation, name

    def remove(self) -> None:
        self._simulation.define("zones", self.name, None)


class ObjectHandle:
    def __init__(self, simulation: Simulation, section: str, name: str) -> None:
        self._simulation, self._section, self.name = simulation, section, name

    @property
    def _bodies(self) -> Bodies:
        return getattr(self._simulation, self._section)[self.name]

    @property
    def pose(self) -> np.ndarray:
        """x, y and yaw in the map frame."""
        return self._bodies.pose2d[0]

    def move_to(self, position: Sequence[float], orientation: float = 0.0) -> None:
        self._simulation.teleport(self._bodies.names[0], [*position, orientation])

    def remove(self) -> None:
        self._simulation.define(self._section, self._bodies.name, None)


class RobotHandle(ObjectHandle):
    """Adding a part leaves the robot where it is, at rest and with its motors off. Each kind has its own channels."""

    @property
    def group(self) -> Group:
        return self._simulation.groups[self.name]

    def _change(self, edit: Callable[[dict[str, Any]], None]) -> None:
        pose = self.pose.tolist()
        settings = copy.deepcopy(self._simulation.scenario.description.resolved()["groups"][self.name])
        edit(settings)
        self._simulation.define("groups", self.name, {**settings, "poses": [pose]})

    def _fit(self, section: str, name: str, block: dict[str, Any]) -> None:
        def edit(settings: dict[str, Any]) -> None:
            if name in settings.setdefault(section, {}):
                raise InputError(f"{self.name} has a {name} already. Choose another channel.")
            settings[section][name] = block

        self._change(edit)

    def add_wheel(self, position: Sequence[float], orientation: float = 0.0, **wheel: Any) -> None:
        """`wheel` takes radius, channel (none for an unpowered one), max_force, free_speed, grip and rollers."""
        block = {"position": list(position), "direction": orientation, **wheel}
        self._change(lambda settings: settings["drive"].setdefault("wheels", []).append(block))

    def add_touch(self, channel: int, face: str = "front") -> None:
        if face not in FACES:
            raise InputError(f"there is no face '{face}'. {suggest(face, FACES)}")
        self._fit("sensors", f"touch_{channel}", {"type": "bumper", "bearing": FACES[face], "fov": math.pi / 2 - 0.01})

    def add_rangefinder(self, channel: int, position: Sequence[float], orientation: float = 0.0, **keys: Any) -> None:
        self._fit("sensors", f"range_{channel}", {"type": "range", "mount": [*position, orientation], **keys})

    def add_gyro(self, channel: int, **keys: Any) -> None:
        self._fit("sensors", f"gyro_{channel}", {"type": "imu", **keys})

    def add_color_sensor(self, channel: int, position: Sequence[float] = (0, 0)) -> None:
        self._fit("sensors", f"color_{channel}", {"type": "ground", "offset": list(position)})

    def add_encoders(self) -> None:
        self._fit("sensors", "joint_states", {"type": "encoders"})

    def add_gripper(self, position: Sequence[float], orientation: float = 0.0, **keys: Any) -> None:
        self._fit("actuators", "gripper", {"type": "gripper", "mount": [*position, orientation], **keys})
        self._fit("sensors", "held", {"type": "holding"})

    def set_motor(self, channel: int, power: float) -> None:
        """From -1 to 1. The other motors keep theirs."""
        fields, name = self.group.command_fields, f"motor_{channel}"
        if name not in fields:
            raise InputError(f"{self.name} has no {name}. Its commands are {', '.join(fields)}.")
        held, until = self._simulation.view.fleets[self.name].held_command(0)
        powers = held * (until > self._simulation.steps)
        powers[fields.index(name)] = power
        self.group.command(powers)

    def drive(self, speed: float, turn_rate: float, sideways: float = 0.0) -> None:
        """As cmd_vel would."""
        fleet = self._simulation.view.fleets[self.name]
        self.group.command(fleet.from_twist(np.array([[speed, sideways, turn_rate]], np.float64)))

    def grip(self, closed: bool) -> None:
        self.group.set("gripper", float(closed))

    def _read(self, sensor: str) -> np.ndarray:
        return self.group.read(sensor)[0]

    def touch(self, channel: int) -> bool:
        return bool(self._read(f"touch_{channel}").any())

    def distance(self, channel: int) -> float:
        """Metres; inf if nothing is in range."""
        return float(self._read(f"range_{channel}")[0])

    def heading(self, channel: int) -> float:
        """Radians turned since the gyro started, from -pi to pi."""
        return float(self._read(f"gyro_{channel}")[0])

    def color(self, channel: int) -> str:
        """As '#rrggbb'."""
        return f"#{np.rint(255 * self._read(f'color_{channel}')).astype(np.uint8).tobytes().hex()}"

    def encoder(self, wheel: int) -> float:
        """Radians that a wheel has turned, by the order in which the wheels were added."""
        return float(self._read("joint_states")[0, wheel])

    @property
    def holding(self) -> bool:
        return bool(self._read("held")[0])
