"""One decision of the `navigate` controller: follow a path, avoid what is near, and back out of a deadlock.

Velocities, walls and neighbours are in the robot's own frame.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sim_node.engine.kernels.geometry.arcs import wrapped
from sim_node.engine.kernels.geometry.gaps import point_to_segment, rotated
from sim_node.engine.kernels.geometry.walls import Walls, is_near, next_leaf
from sim_node.engine.kernels.jit import helper, kernel
from sim_node.engine.kernels.planning.a_star import Costmap, Search
from sim_node.engine.kernels.planning.orca import choose_velocity, half_plane
from sim_node.engine.kernels.planning.path_following import next_waypoint, remember_obstruction, replan
from sim_node.engine.kernels.planning.steering import steer_car, steer_differential, steer_holonomic
from sim_node.engine.kernels.planning.vehicle import (
    CAR,
    HOLONOMIC,
    ID,
    LEAST_GAP,
    RADIUS,
    RANGE,
    VX,
    VY,
    Memory,
    Vehicle,
    X,
    Y,
)
from sim_node.engine.kernels.random_numbers import uniform
from sim_node.engine.kernels.scalars import least, most, rough_angle

WALL_SECTORS = 12
# Seconds for which it keeps off walls.
WALL_HORIZON = 0.4
# Radians by which it bears right when somebody is right ahead, so that crowds form lanes and roundabouts.
KEEP_RIGHT = 0.6


class Sensed(NamedTuple):
    """The robots' readings, and their random keys."""

    pose: np.ndarray  # (n, 3) map frame
    odom: np.ndarray  # (n, 6)
    goal: np.ndarray  # (n, 6) as the `goals` task reads
    neighbours: np.ndarray  # (n, k, 11)
    keys: np.ndarray  # (n,)


class Course(NamedTuple):
    """Where one robot is heading."""

    ahead: tuple[float, float]  # the unit vector to its waypoint
    distance: float  # m to that
    is_last: bool  # whether that is its goal
    is_there: bool
    is_parked: bool  # whether it has no goal left, and only makes room for others
    facing: float  # rad that it has still to turn, once it is there


@helper
def _nearest_walls(walls: Walls, x: float, y: float, cos: float, sin: float, reach: float, out: np.ndarray) -> int:
    """Fill out (WALL_SECTORS, 3) with the direction away from the nearest wall on each side, and its distance."""
    for sector in range(WALL_SECTORS):
        out[sector, 2] = reach
    leaf, count = next_leaf(walls, 0, x, y, reach), 0
    while leaf >= 0:
        for s in range(walls.links[leaf, 0], walls.links[leaf, 1]):
            if is_near(walls, s, x, y, reach):
                ax, ay, bx, by = walls.segments[s, 0], walls.segments[s, 1], walls.segments[s, 2], walls.segments[s, 3]
                distance, nx, ny = point_to_segment(x, y, ax, ay, bx, by)
                sector = min(int(rough_angle(nx, ny) * (WALL_SECTORS / math.tau)), WALL_SECTORS - 1)
                if distance < out[sector, 2]:
                    out[sector, 0], out[sector, 1] = rotated(nx, ny, cos, -sin)
                    out[sector, 2] = distance
        leaf = next_leaf(walls, leaf + 1, x, y, reach)
    for sector in range(WALL_SECTORS):
        out[count, 0], out[count, 1], out[count, 2] = out[sector, 0], out[sector, 1], out[sector, 2]
        count += out[sector, 2] < reach
    return count


@helper
def _course(costmap: Costmap, search: Search, memory: Memory, i: int, pose: np.ndarray, reading: np.ndarray) -> Course:
    x, y, yaw = pose
    goal_x, goal_y, goal_yaw, has_yaw, tolerance, is_done = reading
    is_there = math.hypot(goal_x - x, goal_y - y) <= tolerance
    to_x, to_y, is_last = (
        (x, y, True) if is_there else next_waypoint(costmap, search, memory, i, x, y, (goal_x, goal_y))
    )
    distance, (to_x, to_y) = math.hypot(to_x - x, to_y - y), rotated(to_x - x, to_y - y, math.cos(yaw), -math.sin(yaw))
    ahead = to_x / most(distance, 1e-9), to_y / most(distance, 1e-9)
    return Course(ahead, distance, is_last, is_there, is_done > 0, wrapped(goal_yaw - yaw) if has_yaw > 0 else 0.0)


@helper
def _preferred_velocity(vehicle: Vehicle, course: Course, others: np.ndarray) -> tuple:
    (ahead_x, ahead_y), speed, crowding = course.ahead, vehicle.speed, 0.0
    if course.is_last:
        speed = least(speed, least(course.distance / (2 * vehicle.dt), math.sqrt(vehicle.braking * course.distance)))
    for other in others:
        along, gap = other[X] * ahead_x + other[Y] * ahead_y, other[RANGE] - other[RADIUS] - vehicle.radius
        is_oncoming = other[RADIUS] > 0 and other[VX] * ahead_x + other[VY] * ahead_y < 0.3 * vehicle.speed
        if is_oncoming and along > 0.8 * other[RANGE] and not (course.is_last and along > course.distance):
            crowding = most(crowding, 1 - gap / (vehicle.speed * vehicle.horizon))
    vx, vy = rotated(
        speed * ahead_x, speed * ahead_y, math.cos(KEEP_RIGHT * crowding), -math.sin(KEEP_RIGHT * crowding)
    )
    return (vx / 3, vy / 3) if course.is_parked else (vx, vy)


@helper
def _is_stuck(vehicle: Vehicle, course: Course, memory: Memory, i: int, x: float, y: float) -> bool:
    if course.distance == 0 or math.hypot(x - memory.anchor[i, 0], y - memory.anchor[i, 1]) > 2 * vehicle.radius:
        memory.anchor[i, 0], memory.anchor[i, 1], memory.stuck_for[i] = x, y, 0.0
        memory.tries[i] = most(memory.tries[i] - 0.1, 0.0)
    memory.stuck_for[i] += vehicle.dt * (memory.yield_for[i] == 0)
    return memory.stuck_for[i] > vehicle.patience + 2 * vehicle.radius / vehicle.speed and not course.is_parked


@helper
def _give_way(
    vehicle: Vehicle, ahead: tuple, memory: Memory, i: int, sensed: Sensed, walls: np.ndarray, others: np.ndarray
) -> None:
    """Of two that block each other, the one that faces further anticlockwise backs off, and its whole side with it."""
    (x, y, yaw), chance = sensed.pose[i], uniform(sensed.keys[i], 0, 1)
    away_x, away_y, must_yield = -ahead[0], -ahead[1], uniform(sensed.keys[i], 0, 0) < 0.15
    for other in others:
        is_close = other[RANGE] - other[RADIUS] < 2.5 * vehicle.radius
        if is_close and other[X] * ahead[0] + other[Y] * ahead[1] > 0:
            away_x, away_y = away_x - other[X] / other[RANGE], away_y - other[Y] / other[RANGE]
            must_yield |= wrapped(yaw + math.atan2(ahead[1], ahead[0]) - 1) > 0
        if math.hypot(other[VX], other[VY]) < 0.2 * vehicle.speed:
            dx, dy = rotated(other[X], other[Y], math.cos(yaw), math.sin(yaw))
            remember_obstruction(memory, i, x + dx, y + dy, other[RADIUS] + vehicle.radius)
    memory.stuck_for[i], memory.tries[i] = 0.0, least(memory.tries[i] + 1, 6.0)
    if must_yield:
        # To its own right, out of the others' lane.
        angle = math.atan2(away_y, away_x) + 0.3 + 0.7 * chance
        away_x, away_y = math.cos(angle), math.sin(angle)
        for wall in walls:
            into = least(away_x * wall[0] + away_y * wall[1], 0.0) * (wall[2] < 1.25 * vehicle.radius)
            away_x, away_y = away_x - 1.2 * into * wall[0], away_y - 1.2 * into * wall[1]
        memory.away[i] = yaw + math.atan2(away_y, away_x)
        memory.yield_for[i] = (0.5 + chance) * (1 + memory.tries[i]) * 3 * vehicle.radius / vehicle.speed


@helper
def _allowed_velocity(
    vehicle: Vehicle,
    wanted: tuple,
    own: tuple,
    is_parked: bool,
    is_wedged: bool,
    walls: np.ndarray,
    others: np.ndarray,
    planes: np.ndarray,
) -> tuple:
    """The nearest to `wanted` that the walls and the others allow. `own` is its velocity now."""
    for k, wall in enumerate(walls):
        planes[k, 0], planes[k, 1] = wall[0], wall[1]
        planes[k, 2] = least((vehicle.radius + 3 * LEAST_GAP - wall[2]) / WALL_HORIZON, 0.0)
    for k, other in enumerate(others):
        share = 1.0 if other[RADIUS] == 0 or is_parked else 0.5
        # Wedged between two that stand still, it can get out only by giving up some of its margin.
        is_squeezing = is_wedged and math.hypot(other[VX], other[VY]) < 0.05 * vehicle.speed
        margin = least(vehicle.margin, 2 * LEAST_GAP) if is_squeezing else vehicle.margin
        apart, velocity, row = vehicle.radius + other[RADIUS] + margin, (other[VX], other[VY]), planes[len(walls) + k]
        row[0], row[1], row[2] = half_plane(other[X], other[Y], apart, own, velocity, vehicle.horizon, share)
    vx, vy = choose_velocity(planes[: len(walls) + len(others)], len(walls), vehicle.speed, wanted)
    for wall in walls:
        # Right at a wall, a heading that merely approaches the wall's own would never be safe to drive on.
        if wall[2] < vehicle.radius + 2 * LEAST_GAP:
            vx, vy = vx + 0.15 * math.hypot(vx, vy) * wall[0], vy + 0.15 * math.hypot(vx, vy) * wall[1]
    return vx, vy


@helper
def _twist(
    vehicle: Vehicle,
    course: Course,
    memory: Memory,
    i: int,
    wanted: tuple,
    allowed: tuple,
    walls: np.ndarray,
    others: np.ndarray,
) -> tuple:
    speed, angle = math.hypot(allowed[0], allowed[1]), math.atan2(allowed[1], allowed[0])
    if vehicle.kind == CAR:
        distance = course.distance if course.is_last else np.inf
        speed, turn, memory.gear[i] = steer_car(vehicle, angle, speed, distance, memory.gear[i], walls, others)
        return speed, 0.0, turn
    if vehicle.kind == HOLONOMIC:
        facing = course.facing if course.is_there else math.atan2(course.ahead[1], course.ahead[0])
        return steer_holonomic(vehicle, angle, speed, facing, walls, others)
    # It backs up when it is pushed back, and turns round only when it wants to go that way.
    is_reversing = allowed[0] < 0 and (course.is_there or memory.yield_for[i] > 0 or wanted[0] > 0)
    if speed < 0.05 * vehicle.speed:
        speed, is_reversing = speed * most(math.cos(angle), 0.0) * (not course.is_there), False
        angle = course.facing if course.is_there else math.atan2(wanted[1], wanted[0])
    speed, turn = steer_differential(vehicle, angle, speed, is_reversing, walls, others)
    return speed, 0.0, turn


@kernel
def navigate(
    vehicle: Vehicle,
    all_walls: Walls,
    costmap: Costmap,
    search: Search,
    sensed: Sensed,
    memory: Memory,
    work: np.ndarray,
    twist_out: np.ndarray,
) -> None:
    """Fill twist_out (n, 3). `work` (2 * WALL_SECTORS + k, 3) is working space."""
    reach = (
        vehicle.radius + vehicle.speed * most(WALL_HORIZON, vehicle.dt + vehicle.speed / vehicle.braking) + LEAST_GAP
    )
    for i in range(len(twist_out)):
        (x, y, yaw), count = sensed.pose[i], 0
        while count < sensed.neighbours.shape[1] and sensed.neighbours[i, count, ID] >= 0:
            count += 1
        others = sensed.neighbours[i, :count]
        walls = work[: _nearest_walls(all_walls, x, y, math.cos(yaw), math.sin(yaw), reach, work)]
        memory.replan_in[i] = most(memory.replan_in[i] - vehicle.dt, 0.0)
        memory.yield_for[i] = most(memory.yield_for[i] - vehicle.dt, 0.0)

        course = _course(costmap, search, memory, i, sensed.pose[i], sensed.goal[i])
        wanted = _preferred_velocity(vehicle, course, others)
        if _is_stuck(vehicle, course, memory, i, x, y):
            _give_way(vehicle, course.ahead, memory, i, sensed, walls, others)
            is_whole = memory.tries[i] >= 3 and uniform(sensed.keys[i], 0, 2) < 0.2
            replan(costmap, search, memory, i, x, y, (sensed.goal[i, 0], sensed.goal[i, 1]), is_whole)
        if memory.yield_for[i] > 0:
            wanted = vehicle.speed * math.cos(memory.away[i] - yaw), vehicle.speed * math.sin(memory.away[i] - yaw)
        own, is_wedged = (sensed.odom[i, 3], sensed.odom[i, 4]), memory.yield_for[i] > 0 and memory.tries[i] >= 4
        allowed = _allowed_velocity(
            vehicle, wanted, own, course.is_parked, is_wedged, walls, others, work[WALL_SECTORS:]
        )
        twist_out[i, 0], twist_out[i, 1], twist_out[i, 2] = _twist(
            vehicle, course, memory, i, wanted, allowed, walls, others
        )
