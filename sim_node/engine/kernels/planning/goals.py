"""Drawing goals, and which robots have reached theirs or are stuck."""

from __future__ import annotations

import math

import numpy as np

from sim_node.engine.kernels.geometry.arcs import wrapped
from sim_node.engine.kernels.jit import kernel
from sim_node.engine.kernels.planning.a_star import Costmap, cell_at
from sim_node.engine.kernels.random_numbers import uniform

# A few random tries are enough on a small map. On a large one most places are too far, and in the end all are tried.
TRIES = 1024
# Why a robot has drawn no goal.
NO_PLACE, SHUT_IN = -1, -2


@kernel
def draw_goals(
    costmap: Costmap,
    regions: np.ndarray,
    places: np.ndarray,
    pose: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    wanted: tuple[float, float, float],
    obstacles: np.ndarray,
    kept_off: np.ndarray,
    picks_out: np.ndarray,
) -> None:
    """Pick one of `KnownMap.goal_places` for the body in each of the rows (k,), in the region that it is in.

    `wanted` is the least and the greatest distance, and the clearance. A goal also lies `kept_off` (s,) metres from the
    bodies in the rows `obstacles` (k, s).
    """
    for i, row in enumerate(rows):
        x, y, picks_out[i] = pose[row, 0], pose[row, 1], NO_PLACE
        region, pick = regions.flat[cell_at(costmap, x, y)], 0
        for attempt in range(TRIES + len(places) if len(places) else 0):
            pick = int(uniform(keys[i], 0, attempt) * len(places)) if attempt < TRIES else (pick + 1) % len(places)
            place = places[pick]
            suits = wanted[0] <= math.hypot(place[0] - x, place[1] - y) <= wanted[1] and place[3] >= wanted[2]
            for k in range(len(kept_off) if suits else 0):
                other = obstacles[i, k]
                suits &= math.hypot(pose[other, 0] - place[0], pose[other, 1] - place[1]) >= kept_off[k]
            if suits:
                picks_out[i] = pick if region == 0 or region == place[2] else SHUT_IN
                if picks_out[i] >= 0:
                    break


@kernel
def head_for(
    pose: np.ndarray,
    route: np.ndarray,
    goal: np.ndarray,
    yaw: np.ndarray,
    done: np.ndarray,
    stuck: np.ndarray,
    indices: np.ndarray,
    goals: np.ndarray,
    has_yaw: bool,
) -> None:
    """Give these robots (k,) the goals (k, 3). A NaN for x is no goal, and one for yaw is any yaw."""
    for k, i in enumerate(indices):
        done[i], stuck[i, 2] = math.isnan(goals[k, 0]), 0
        route[i], yaw[i] = (
            -1 if done[i] else 0,
            (goals[k, 2] + math.pi) % (2 * math.pi) - math.pi if has_yaw else math.nan,
        )
        for axis in range(2):
            goal[i, axis] = pose[i, axis] if done[i] else goals[k, axis]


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
    at_goal_out: np.ndarray,
    arrived_out: np.ndarray,
) -> int:
    """List the robots that have just arrived, and return how many they are. A yaw of NaN stands for any."""
    count = 0
    for i in range(len(pose)):
        is_there = (pose[i, 0] - goal[i, 0]) ** 2 + (pose[i, 1] - goal[i, 1]) ** 2 <= tolerance * tolerance
        at_goal_out[i] = is_there and (math.isnan(yaw[i]) or abs(wrapped(yaw[i] - pose[i, 2])) <= yaw_tolerance)
        if done[i]:
            continue
        if (pose[i, 0] - stuck[i, 0]) ** 2 + (pose[i, 1] - stuck[i, 1]) ** 2 > radius * radius:
            stuck[i, 0], stuck[i, 1], stuck[i, 2] = pose[i, 0], pose[i, 1], 0.0
        stuck[i, 2] += dt
        stuck[i, 3] += dt * (stuck[i, 2] > stuck_after)
        if at_goal_out[i]:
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
