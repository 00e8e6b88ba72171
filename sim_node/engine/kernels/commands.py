"""From readings to commands, and from commands to wheel speeds."""

from __future__ import annotations

import math

import numpy as np

from sim_node.engine.kernels.jit import kernel


@kernel
def first_bad_row(values: np.ndarray) -> int:
    """The first row of (n, k) that holds NaN or an infinity, or -1."""
    for i in range(values.shape[0]):
        for k in range(values.shape[1]):
            if not math.isfinite(values[i, k]):
                return i
    return -1


@kernel
def hold_commands(
    indices: np.ndarray, commands: np.ndarray, until: int, outside: np.ndarray, outside_until: np.ndarray
) -> None:
    for row, i in enumerate(indices):
        outside_until[i] = until
        for k in range(outside.shape[1]):
            outside[i, k] = commands[row, k]


@kernel
def choose_commands(
    outside: np.ndarray, outside_until: np.ndarray, own: np.ndarray, tick: int, chosen_out: np.ndarray
) -> None:
    """Each robot's outside command (n, k) while that lasts, and otherwise its controller's."""
    for i in range(len(outside)):
        for k in range(outside.shape[1]):
            chosen_out[i, k] = outside[i, k] if tick < outside_until[i] else own[i, k]


@kernel
def ramp(commands: np.ndarray, limit: np.ndarray, largest_change: np.ndarray, output: np.ndarray) -> None:
    """Move output (n, k) toward the commands, within +/- limit (k,) and by largest_change (k,) at most."""
    for i in range(len(commands)):
        for k in range(len(limit)):
            wanted = min(max(commands[i, k], -limit[k]), limit[k])
            output[i, k] = min(max(wanted, output[i, k] - largest_change[k]), output[i, k] + largest_change[k])


@kernel
def any_nearer(
    ranges: np.ndarray, runs: np.ndarray, distance: np.float32, ignored: np.float32, nearer_out: np.ndarray
) -> None:
    """Whether a beam in any of the runs (r, 2) of ranges (n, beams) reads under `distance`."""
    for i in range(len(ranges)):
        nearer = False
        for run in range(len(runs)):
            for beam in range(np.uint64(runs[run, 0]), np.uint64(runs[run, 1])):
                nearer |= (ranges[i, beam] < distance) & (ranges[i, beam] != ignored)
        nearer_out[i] = nearer
