"""What real motors make of a command. The simulation and `sim fit` both run this."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sim_node.engine.kernels.jit import inlined, kernel
from sim_node.engine.kernels.scalars import least, most

# What a field of a command is.
SPEED, TURN_RATE, STEERING = range(3)
# A lag would never quite arrive, and a robot never quite rest.
SETTLED = 1e-9
# No limit is as large as this, and sums of such commands do not overflow.
HUGE = 1e12


class MotorLimits(NamedTuple):
    roles: np.ndarray  # (k,) of each field
    largest: np.ndarray  # (k,) magnitudes, above 0
    largest_change: np.ndarray  # (k,) in one step
    is_velocity: bool  # whether the first two fields are a vector, whose length is limited so that it keeps its way
    is_shared: bool  # whether speed and turn rate share the wheels' top speed


@inlined
def lag_factors(lag: float, dt: float) -> tuple[float, float]:
    """The shares of an error that a lag leaves at the end of a step, and on average over it."""
    steps = most(lag, 1e-30) / dt
    return math.exp(-1 / steps), -steps * math.expm1(-1 / steps)


@inlined
def follow_command(
    limits: MotorLimits,
    dead_bands: tuple[float, float],
    gains: tuple[float, float],
    lag: tuple[float, float],
    command: np.ndarray,
    setpoint: np.ndarray,
    lagging: np.ndarray,
) -> None:
    """Turn one robot's command (k,) into what its motors do in a step. The pairs are for speed and for turning.

    In order: the dead band, the gain, the top speeds, the acceleration limits and the lag. Each passes on its mean over
    the step, so that the result does not depend on the step's length.
    """
    shared_load = 0.0
    for k in range(len(command)):
        role, asked = limits.roles[k], least(most(command[k], -HUGE), HUGE)
        dead_band = dead_bands[0] if role == SPEED else dead_bands[1] if role == TURN_RATE else 0.0
        command[k] = 0.0 if abs(asked) < dead_band else asked * (gains[0] if role == SPEED else gains[1])
        shared_load += abs(command[k]) / limits.largest[k] if role == TURN_RATE else 0.0
    vector = 2 if limits.is_velocity else 0  # the fields that are one
    speed = math.sqrt(command[0] ** 2 + command[1] ** 2) if vector else abs(command[0])
    shared_load += speed / limits.largest[0]
    for k in range(len(command)):
        load = shared_load if limits.is_shared else (speed if k < vector else abs(command[k])) / limits.largest[k]
        command[k] = command[k] / most(load, 1.0) - setpoint[k]
    length = math.sqrt(command[0] ** 2 + command[1] ** 2) if vector else 0.0
    for k in range(len(command)):
        steps = (length if k < vector else abs(command[k])) / limits.largest_change[k]  # that the whole change takes
        change = command[k] / most(steps, 1.0)
        setpoint[k] += change
        mean = setpoint[k] - change * least(steps, 1.0) / 2
        behind = 0.0 if abs(lagging[k] - mean) < SETTLED else lagging[k] - mean
        lagging[k], command[k] = mean + behind * lag[0], mean + behind * lag[1]


@kernel
def follow_commands(
    limits: MotorLimits, settings: tuple, dt: float, commands: np.ndarray, setpoint: np.ndarray, lagging: np.ndarray
) -> None:
    """For commands (n, k). `settings` are (n,) each: the dead bands, the gains and the lag."""
    dead_band, turn_dead_band, gain, turn_gain, lag = settings
    for i in range(len(commands)):
        dead_bands, gains = (dead_band[i], turn_dead_band[i]), (gain[i], turn_gain[i])
        follow_command(limits, dead_bands, gains, lag_factors(lag[i], dt), commands[i], setpoint[i], lagging[i])


@kernel
def delay(line: np.ndarray, tick: int, seconds: np.ndarray, dt: float, values: np.ndarray) -> None:
    """Put values (n, k) into the ring `line` (n, slots, k), and take out the mean of the step `seconds` (n,) ago."""
    slots = line.shape[1]
    for i in range(len(values)):
        whole = int(seconds[i] / dt + 1e-9)
        part = seconds[i] / dt - whole if seconds[i] / dt - whole > 1e-9 else 0.0
        for k in range(values.shape[1]):
            line[i, tick % slots, k] = least(most(values[i, k], -HUGE), HUGE)
            later, earlier = line[i, (tick - whole) % slots, k], line[i, (tick - whole - 1) % slots, k]
            values[i, k] = later + (earlier - later) * part
