"""Lends pymunk bodies to those of our bodies that need the solver, and moves velocities in and out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sim_node.engine.kernels.jit import kernel

IDLE = -1


class Lending(NamedTuple):
    group: np.ndarray  # (n,) each body's group; a proxy serves one group, whose shape and mass it has
    drags: np.ndarray  # (n,) whether the floor brakes it, so that it needs the solver whenever it moves
    proxy: np.ndarray  # (n,) each body's proxy, or IDLE
    borrower: np.ndarray  # (s,) each proxy's body, or IDLE
    next_idle: np.ndarray  # (s,) chains each group's idle proxies
    first_idle: np.ndarray  # (groups,) the start of each chain, or IDLE
    short_by: np.ndarray  # (groups,) how many more proxies the last `lend` needed
    borrowing: np.ndarray  # (groups,) whether any member needed one


@kernel
def lend(lending: Lending, contact: np.ndarray, velocity: np.ndarray) -> int:
    """Give a proxy to each body that needs one, and return how many bodies do.

    A body keeps its proxy while it needs one, so that pymunk can start from its last solution.
    """
    needing = 0
    for group in range(len(lending.short_by)):
        lending.short_by[group], lending.borrowing[group] = 0, False
    for i in range(len(contact)):
        slides = lending.drags[i] and (velocity[i, 0] != 0 or velocity[i, 1] != 0 or velocity[i, 2] != 0)
        if contact[i, 0] or slides:
            needing += 1
            group = lending.group[i]
            lending.borrowing[group] = True
            if lending.proxy[i] != IDLE:
                continue
            if lending.first_idle[group] == IDLE:
                lending.short_by[group] += 1
            else:
                taken = lending.first_idle[group]
                lending.first_idle[group] = lending.next_idle[taken]
                lending.proxy[i], lending.borrower[taken] = taken, i
        elif lending.proxy[i] != IDLE:
            lending.borrower[lending.proxy[i]] = -2 - lending.group[i]
            lending.proxy[i] = IDLE
    return needing


@kernel
def pack(
    lending: Lending, pose: np.ndarray, velocity: np.ndarray, dt: float, parking: np.ndarray, records_out: np.ndarray
) -> None:
    """Fill (s, 6) with each proxy's angle, position, velocity and spin, one substep back in time.

    pymunk moves bodies before it looks for contacts; this makes it look where they are now. Idle
    proxies stand in a row off the map: `parking` is its x, y and pitch. Those just given back, which
    `lend` marks with their group, spend this substep there, so that pymunk forgets their contacts.
    """
    for slot in range(len(lending.borrower)):
        i = lending.borrower[slot]
        if i >= 0:
            records_out[slot, 0] = pose[i, 2] - velocity[i, 2] * dt
            for axis in range(2):
                records_out[slot, 1 + axis] = pose[i, axis] - velocity[i, axis] * dt
            for axis in range(3):
                records_out[slot, 3 + axis] = velocity[i, axis]
            continue
        for column in range(6):
            records_out[slot, column] = 0.0
        records_out[slot, 1], records_out[slot, 2] = parking[0] + slot * parking[2], parking[1]
        if i != IDLE:
            lending.next_idle[slot], lending.first_idle[-2 - i] = lending.first_idle[-2 - i], slot
            lending.borrower[slot] = IDLE


@kernel
def unpack(lending: Lending, solved: np.ndarray, velocity_out: np.ndarray) -> None:
    """Take the velocities (3 * s,) that pymunk found."""
    for slot in range(len(lending.borrower)):
        for axis in range(3 if lending.borrower[slot] >= 0 else 0):
            value = solved[3 * slot + axis]
            velocity_out[lending.borrower[slot], axis] = value if abs(value) > 1e-12 else 0.0
