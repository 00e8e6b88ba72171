"""What a navigating robot knows of itself, what it remembers, and the layout of what it reads."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

DIFFERENTIAL, HOLONOMIC, CAR = range(3)
# The columns of a neighbour's row, as the `detections` sensor has them, in the robot's own frame.
X, Y, ID, RANGE, RADIUS, VX, VY = 0, 1, 3, 5, 8, 9, 10
# Metres that it never closes on anything.
LEAST_GAP = 0.01


class Vehicle(NamedTuple):
    kind: int
    radius: float  # m
    margin: float  # m that it likes to keep from other bodies
    speed: float  # m/s
    turn_rate: float  # rad/s; for a car, rad/m
    braking: float  # m/s2
    horizon: float  # s for which it avoids other bodies
    patience: float  # s without headway after which it gives way
    dt: float  # s until the next decision
    swerve: float  # rad by which its direction may change while it brakes


class Memory(NamedTuple):
    """A row for each robot. Places are in metres in the map frame."""

    path: np.ndarray  # (n, waypoints, 2)
    length: np.ndarray  # (n,) the waypoints that are in use
    next: np.ndarray  # (n,) the one that it heads for
    goal: np.ndarray  # (n, 2) that the path leads to
    replan_in: np.ndarray  # (n,) s until it may plan again
    obstructions: np.ndarray  # (n, k, 3) x, y and radius of the bodies that have stood in its way, newest first
    anchor: np.ndarray  # (n, 2) where it last made headway
    stuck_for: np.ndarray  # (n,) s since then
    tries: np.ndarray  # (n,) how often it has been stuck lately
    yield_for: np.ndarray  # (n,) s for which it will still give way
    away: np.ndarray  # (n,) rad, the direction in which it does
    gear: np.ndarray  # (n,) of a car that is shunting: -1 or 1, and else 0
