"""Motors that follow their commands late and imperfectly."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import SettingError
from sim_node.core.state import Array
from sim_node.engine.kernels.motors import SPEED, STEERING, TURN_RATE, MotorLimits, follow_commands
from sim_node.plugins.base import GroupPlugin
from sim_node.plugins.imperfections.delay import Delay
from sim_node.plugins.imperfections.draws import (
    DrawnAmount,
    DrawnGain,
    DrawnSeconds,
    RobotSettings,
    Window,
    largest_with,
)


class MotorSettings(kinds.Params):
    delay: DrawnSeconds = Field(0.0, description="A command reaches the motors this many seconds late.")
    lag: DrawnSeconds = Field(0.0, description="The motors follow a command with this time constant, in seconds.")
    dead_band: DrawnAmount = Field(
        0.0, description="A speed under this many m/s, or a power or thrust under this value, moves nothing."
    )
    turn_dead_band: DrawnAmount = Field(0.0, description="A turn rate under this many rad/s turns nothing.")
    gain: DrawnGain = Field(1.0, description="The motors give this multiple of the speed that is asked for.")
    turn_gain: DrawnGain = Field(
        1.0, description="The motors give this multiple of the turn rate, or steering angle, that is asked for."
    )
    shared_limit: bool = Field(
        False, description="If true, speed and turn rate share the wheels' top speed, and both shrink to fit it."
    )


def roles_of(fields: Sequence[str]) -> np.ndarray:
    return np.array([{"turn_rate": TURN_RATE, "steering": STEERING}.get(field, SPEED) for field in fields])


def motor_limits(
    fields: Sequence[str], largest: Sequence[float], rates: Sequence[float | None], is_shared: bool, dt: float
) -> MotorLimits:
    """`rates` say how much each field may change in a second; None for at once."""
    changes = dt * np.array([rate or math.inf for rate in rates])
    return MotorLimits(
        roles_of(fields), np.maximum(largest, 1e-30), changes, tuple(fields[:2]) == ("vx", "vy"), is_shared
    )


class Motors(GroupPlugin):
    """The delay comes last, since a ramp would round a part of a step up to a whole one."""

    feeds_physics = True

    def __init__(self, drive: Any, late: Sequence[Window]) -> None:
        """Without the drive's `motors` block, it only delays."""
        self._is_ideal, self._width = drive.params.motors is None, len(drive.command_fields)
        super().__init__(drive.params.motors or MotorSettings(), drive.world, f"{drive.path}/motors", drive.group)
        names = ("dead_band", "turn_dead_band", "gain", "turn_gain", "lag")
        self.drawn = drawn = RobotSettings(self.params, self, (*names, "delay")).values
        self._settings, longest = tuple(drawn[name] for name in names), largest_with(self.params.delay, late)
        self._delay = Delay(self, self._width, drawn.delay, longest, late) if longest else None
        rates = list(drive.change_limits(drive.params))
        if drive.command_fields[:2] == ("vx", "vy"):
            rates[:2] = [getattr(drive.params, "max_acceleration", None)] * 2
        self._limits = motor_limits(
            drive.command_fields, drive.limits(drive.params), rates, self.params.shared_limit, self.dt
        )
        roles = set(self._limits.roles.tolist())
        for name, needed in (
            ("turn_dead_band", {TURN_RATE}),
            ("turn_gain", {TURN_RATE, STEERING}),
            ("shared_limit", {TURN_RATE}),
        ):
            if getattr(self.params, name) != MotorSettings.model_fields[name].default and not roles & needed:
                raise SettingError(("motors", name), "needs a drive that is given a turn rate. Remove it.")

    def arrays(self) -> Mapping[str, Array]:
        return {} if self._is_ideal else dict.fromkeys(("setpoint", "lagging"), Array((self._width,)))

    def apply(self, commands: np.ndarray) -> None:
        """Replace the commands (n, k) by what the motors do in this step."""
        if not self._is_ideal:
            follow_commands(self._limits, self._settings, self.dt, commands, self.state.setpoint, self.state.lagging)
        if self._delay:
            self._delay.apply(commands)
