"""Which robots have reached their goals, and which are stuck."""

from __future__ import annotations

import math

import numpy as np

from sim_node.engine.kernels.geometry.arcs import wrapped
from sim_node.engine.kernels.jit import kernel


@kernel
def track_goals(
    pose: np.ndarray,
    goal: np.ndarray,
    yaw: np.ndarray,
    done: np.ndarray,
    tolerance: float,
    yaw_tolerance: float,
    radius: float,
    stuck_after: float,
    dt: float,
    stuck: np.ndarray,
    arrived_out: np.ndarray,
) -> int:
    """List the robots that have just arrived, and return how many they are. A yaw of NaN stands for any."""
    count = 0
    for i in range(len(pose)):
        if done[i]:
            continue
        if (pose[i, 0] - stuck[i, 0]) ** 2 + (pose[i, 1] - stuck[i, 1]) ** 2 > radius * radius:
            stuck[i, 0], stuck[i, 1], stuck[i, 2] = pose[i, 0], pose[i, 1], 0.0
        stuck[i, 2] += dt
        stuck[i, 3] += dt * (stuck[i, 2] > stuck_after)
        is_there = (pose[i, 0] - goal[i, 0]) ** 2 + (pose[i, 1] - goal[i, 1]) ** 2 <= tolerance * tolerance
        if is_there and (math.isnan(yaw[i]) or abs(wrapped(yaw[i] - pose[i, 2])) <= yaw_tolerance):
            arrived_out[count], count = i, count + 1
    return count


@kernel
def read_goals(
    pose: np.ndarray,
    route: np.ndarray,
    goal: np.ndarray,
    yaw: np.ndarray,
    done: np.ndarray,
    tolerance: float,
    out: np.ndarray,
) -> None:
    """A robot without a goal reads its own place."""
    for i in range(len(out)):
        out[i, 0], out[i, 1] = (goal[i, 0], goal[i, 1]) if route[i] >= 0 else (pose[i, 0], pose[i, 1])
        out[i, 2], out[i, 3] = (0.0, 0.0) if math.isnan(yaw[i]) else (yaw[i], 1.0)
        out[i, 4], out[i, 5] = tolerance, done[i]
