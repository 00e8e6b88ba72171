"""A drive's answer to a whole bag of commands in one call, which a fit needs thousands of times.

It mirrors `Motors`, and a test holds it to the simulation.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sim_node.engine.kernels.jit import inlined, kernel
from sim_node.hardware.drive_log import CommandLog
from sim_node.hardware.motion import Windows

STEP = 0.01
# Seconds of commands before the first window, so that the model is moving by then as the robot was.
RUN_UP = 4.0


class Response(NamedTuple):
    """Each at its usual value does nothing. For a car, the settings of turning are those of its steering."""

    delay: float = 0.0
    lag: float = 0.0
    max_speed: float = math.inf
    max_turn_rate: float = math.inf
    max_acceleration: float = math.inf
    max_turn_acceleration: float = math.inf
    dead_band: float = 0.0
    turn_dead_band: float = 0.0
    gain: float = 1.0
    turn_gain: float = 1.0
    shared_limit: float = 0.0  # 0 or 1
    cmd_timeout: float = math.inf
    wheelbase: float = 0.0  # m for a car, and else 0


@inlined
def _follow(wanted: float, setpoint: float, lagging: float, reach: float, kept: float, mean_kept: float) -> tuple:
    """One step of a ramp that can go `reach`, and then of the lag: the setpoint, the lag's state and its mean."""
    change = min(max(wanted - setpoint, -reach), reach)
    mean = setpoint + change * (1 - (abs(change) / reach / 2 if reach > 0 else 0.0))
    return setpoint + change, mean + (lagging - mean) * kept, mean + (lagging - mean) * mean_kept


@kernel
def respond(commands: np.ndarray, ages: np.ndarray, drive: Response, totals_out: np.ndarray) -> None:
    """Fill totals_out (n + 1, 3) with the running totals of the moves for commands (n, 3) that are ages (n,) s old.

    The delay is left out, since it only shifts them in time.
    """
    steps = max(drive.lag, 1e-30) / STEP
    kept, mean_kept, turn_reach = (
        math.exp(-1 / steps),
        -steps * math.expm1(-1 / steps),
        drive.max_turn_acceleration * STEP,
    )
    set_x = set_y = set_turn = lag_x = lag_y = lag_turn = 0.0
    for i in range(len(commands)):
        x = commands[i, 0] * drive.gain * (abs(commands[i, 0]) >= drive.dead_band)
        y = commands[i, 1] * drive.gain * (abs(commands[i, 1]) >= drive.dead_band)
        turn = commands[i, 2] * drive.turn_gain * (abs(commands[i, 2]) >= drive.turn_dead_band)
        speed_load, turn_load = math.sqrt(x * x + y * y) / drive.max_speed, abs(turn) / drive.max_turn_rate
        if drive.shared_limit:
            speed_load = turn_load = speed_load + turn_load
        held = min(max((drive.cmd_timeout - ages[i]) / STEP + 0.5, 0.0), 1.0)
        x, y, turn = held * x / max(speed_load, 1.0), held * y / max(speed_load, 1.0), held * turn / max(turn_load, 1.0)
        # The acceleration's limit is on the length of the change.
        length = max(math.sqrt((x - set_x) ** 2 + (y - set_y) ** 2), 1e-30)
        reach = min(drive.max_acceleration * STEP, 1e30) / length
        set_x, lag_x, x = _follow(x, set_x, lag_x, reach * abs(x - set_x), kept, mean_kept)
        set_y, lag_y, y = _follow(y, set_y, lag_y, reach * abs(y - set_y), kept, mean_kept)
        set_turn, lag_turn, turn = _follow(turn, set_turn, lag_turn, turn_reach, kept, mean_kept)
        if drive.wheelbase:
            turn = x * math.tan(min(max(turn, -1.5), 1.5)) / drive.wheelbase
        totals_out[i + 1, 0], totals_out[i + 1, 1] = totals_out[i, 0] + x * STEP, totals_out[i, 1] + y * STEP
        totals_out[i + 1, 2] = totals_out[i, 2] + turn * STEP


class DriveModel:
    def __init__(self, commands: CommandLog, start: float, end: float) -> None:
        first = math.floor((start - RUN_UP) / STEP)
        self.times = np.arange(first, math.ceil(end / STEP) + 1) * STEP
        middles = self.times[:-1] + STEP / 2
        newest = np.searchsorted(commands.times, middles) - 1
        self.commands = np.where(newest[:, None] >= 0, commands.values[newest], 0.0)
        self.ages = np.where(newest >= 0, middles - commands.times[newest], 0.0)
        self._totals = np.zeros((len(self.times), 3))

    def totals(self, settings: Mapping[str, float]) -> np.ndarray:
        """(len(times), 3) the running totals of the moves, before the delay. The next call overwrites them."""
        drive = Response(**{name: float(value) for name, value in settings.items()})
        respond(self.commands, self.ages, drive, self._totals)
        return self._totals

    def twists(self, settings: Mapping[str, float], windows: Windows) -> np.ndarray:
        return windows.means(self.times + settings.get("delay", 0.0), self.totals(settings))
