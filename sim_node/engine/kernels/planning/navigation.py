"""One decision of the `navigate` controller: follow a path, avoid what is near, and back out of a deadlock.

Velocities and neighbours are in the robot's own frame.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sim_node.engine.kernels.geometry.arcs import wrapped
from sim_node.engine.kernels.geometry.gaps import point_to_segment, rotated
from sim_node.engine.kernels.geometry.walls import Walls, is_near, next_leaf
from sim_node.engine.kernels.jit import helper, inlined, kernel
from sim_node.engine.kernels.planning.a_star import Costmap, Search, block, clearance_at, is_clear, plan
from sim_node.engine.kernels.planning.orca import choose_velocity, half_plane
from sim_node.engine.kernels.random_numbers import uniform
from sim_node.engine.kernels.scalars import least, most, rough_angle

DIFFERENTIAL, HOLONOMIC, CAR = range(3)
WAYPOINTS, WALL_SECTORS, OBSTRUCTIONS = 24, 12, 6
# The columns of a robot's memory, and of its neighbours' rows.
LENGTH, NEXT, GOAL_X, GOAL_Y, REPLAN_IN, ANCHOR_X, ANCHOR_Y, STUCK_FOR, YIELD_FOR, AWAY, TRIES, GEAR, COLUMNS = range(
    13
)
X, Y, ID, GROUP, RANGE, HEADING, RADIUS, VX, VY = 0, 1, 3, 4, 5, 7, 8, 9, 10
# Seconds: in which it means to face a new direction; and for which it keeps off walls.
TURN_TIME, WALL_HORIZON = 0.25, 0.4
# Metres that it never closes on anything.
LEAST_GAP = 0.01
# Metres ahead at which it rejoins a path that it has had to leave.
REJOIN_AFTER = 4.0
# Radians by which it bears right when somebody is right ahead, so that crowds form lanes and roundabouts.
KEEP_RIGHT = 0.6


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


@helper
def _replan(
    costmap: Costmap,
    search: Search,
    x: float,
    y: float,
    goal: np.ndarray,
    obstructions: np.ndarray,
    path: np.ndarray,
    memory: np.ndarray,
    is_whole: bool,
) -> None:
    """Find a whole new path, or else a way back onto the old one, which takes a far shorter search."""
    for place in obstructions:
        if place[2] > 0:
            block(costmap, search, place[0], place[1], place[2])
    join, length, room = int(memory[NEXT]), int(memory[LENGTH]), len(path)
    while 0 <= join < length <= room and math.hypot(path[join, 0] - x, path[join, 1] - y) < REJOIN_AFTER:
        join += 1
    is_local = 0 <= join < length - 1 < room and not is_whole
    to_x, to_y, rest = (path[join, 0], path[join, 1], length - 1 - join) if is_local else (goal[0], goal[1], 0)
    for k in range(1, rest + 1):
        path[room - k, 0], path[room - k, 1] = path[length - k, 0], path[length - k, 1]
    count = plan(costmap, search, x, y, to_x, to_y, path[: room - rest])
    if count and path[count - 1, 0] == to_x and path[count - 1, 1] == to_y:
        for k in range(room - rest, room):
            path[count, 0], path[count, 1], count = path[k, 0], path[k, 1], count + 1
    memory[LENGTH], memory[NEXT] = count, 0


@helper
def _remember(obstructions: np.ndarray, x: float, y: float, radius: float) -> None:
    """Put a circle first. It takes the place of one that is much the same, or else of the oldest."""
    k = 0
    while k < len(obstructions) - 1 and math.hypot(obstructions[k, 0] - x, obstructions[k, 1] - y) > radius / 2:
        k += 1
    for later in range(k, 0, -1):
        for column in range(3):
            obstructions[later, column] = obstructions[later - 1, column]
    obstructions[0, 0], obstructions[0, 1], obstructions[0, 2] = x, y, radius


@helper
def _waypoint(
    costmap: Costmap,
    search: Search,
    x: float,
    y: float,
    goal: np.ndarray,
    path: np.ndarray,
    memory: np.ndarray,
    obstructions: np.ndarray,
) -> tuple:
    """Where to head for, and whether that is the goal. It stays where it is if there is no way."""
    needed, k = least(costmap.tight, clearance_at(costmap, x, y)) - 0.3 * costmap.cell, int(memory[NEXT])
    if goal[0] != memory[GOAL_X] or goal[1] != memory[GOAL_Y]:
        memory[GOAL_X], memory[GOAL_Y], memory[LENGTH], memory[REPLAN_IN], memory[TRIES] = goal[0], goal[1], 0, 0, 0
        obstructions[:] = 0.0
    is_lost = not 0 <= k < memory[LENGTH] <= len(path)
    is_lost = is_lost or not is_clear(
        costmap,
        x,
        y,
        path[k, 0],
        path[k, 1],
        least(needed, clearance_at(costmap, path[k, 0], path[k, 1]) - costmap.cell),
    )
    if is_lost and memory[REPLAN_IN] <= 0:
        _replan(costmap, search, x, y, goal, obstructions, path, memory, False)
        k, memory[REPLAN_IN] = 0, 0.5 if memory[LENGTH] else 5.0
    if not 0 <= k < memory[LENGTH] <= len(path):
        return x, y, False
    is_last, away = path[k, 0] == goal[0] and path[k, 1] == goal[1], math.hypot(path[k, 0] - x, path[k, 1] - y)
    if k + 1 < memory[LENGTH] and away < 5 * costmap.tight:
        wanted = least(
            clearance_at(costmap, path[k, 0], path[k, 1]), clearance_at(costmap, path[k + 1, 0], path[k + 1, 1])
        )
        if away < costmap.cell or is_clear(
            costmap,
            x,
            y,
            path[k + 1, 0],
            path[k + 1, 1],
            least((wanted + costmap.tight) / 2, clearance_at(costmap, x, y)),
        ):
            memory[NEXT] += 1
    elif not is_last and away < costmap.tight:
        memory[NEXT] += 1
    return path[k, 0], path[k, 1], is_last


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


@inlined
def _stoppable(vehicle: Vehicle, gap: float) -> float:
    """The speed at which it can go on until the next decision, and still stop within a gap."""
    gap = most(gap, 0.0)
    return 2 * gap / (vehicle.dt + math.sqrt(vehicle.dt**2 + 2 * gap / vehicle.braking))


@helper
def _safe_speed(vehicle: Vehicle, angle: float, turn: float, near_walls: np.ndarray, neighbours: np.ndarray) -> float:
    """In a direction that changes by `turn` meanwhile. It takes up no more than half of the gap to any body."""
    spread = abs(turn) / 4 + vehicle.swerve
    speed, cos, sin = vehicle.speed, math.cos(angle + turn / 2), math.sin(angle + turn / 2)
    for wall in near_walls:
        closing = spread - wall[0] * cos - wall[1] * sin
        if closing > 0:
            speed = least(speed, _stoppable(vehicle, wall[2] - vehicle.radius - LEAST_GAP) / closing)
    for other in neighbours:
        closing = spread + (other[X] * cos + other[Y] * sin) / most(other[RANGE], 1e-9)
        if closing > 0:
            speed = least(
                speed, _stoppable(vehicle, (other[RANGE] - other[RADIUS] - vehicle.radius - LEAST_GAP) / 2) / closing
            )
    return speed


@helper
def _steer_car(
    vehicle: Vehicle,
    angle: float,
    speed: float,
    distance: float,
    walls: np.ndarray,
    others: np.ndarray,
    memory: np.ndarray,
) -> tuple:
    """Speed and turn rate. What it cannot turn toward by driving ahead, it turns toward by shunting."""
    tightest = vehicle.turn_rate
    if memory[GEAR] == 0 and (abs(angle) > 1.6 or 2 * abs(math.sin(angle)) > 1.2 * tightest * distance):
        memory[GEAR] = -1
    elif abs(angle) < 0.3:
        memory[GEAR] = 0
    gear = -1.0 if memory[GEAR] < 0 else 1.0
    curve = min(max(angle * most(2 * tightest, 2 / most(distance, 1e-3)), -tightest), tightest)
    speed = vehicle.speed / 2 if memory[GEAR] and speed > 0 else speed * most(math.cos(angle), 0.3)
    safe = _safe_speed(vehicle, math.pi * (gear < 0), curve * speed * vehicle.dt, walls, others)
    if safe < least(0.15 * vehicle.speed, speed) and abs(angle) >= 0.3:
        memory[GEAR] = -gear
    return gear * least(speed, safe), curve * least(speed, safe)


@helper
def _give_way(
    vehicle: Vehicle,
    memory: np.ndarray,
    walls: np.ndarray,
    neighbours: np.ndarray,
    ahead: tuple,
    yaw: float,
    chance: tuple,
) -> None:
    """Of two that block each other, the one that faces further anticlockwise backs off, and its whole side with it."""
    away_x, away_y, must_yield = -ahead[0], -ahead[1], chance[0] < 0.15
    for other in neighbours:
        is_close = other[RANGE] - other[RADIUS] < 2.5 * vehicle.radius
        if is_close and other[X] * ahead[0] + other[Y] * ahead[1] > 0:
            away_x, away_y = away_x - other[X] / other[RANGE], away_y - other[Y] / other[RANGE]
            must_yield |= wrapped(yaw + math.atan2(ahead[1], ahead[0]) - 1) > 0
    memory[STUCK_FOR], memory[TRIES] = 0.0, least(memory[TRIES] + 1, 6.0)
    if must_yield:
        # To its own right, out of the others' lane.
        angle = math.atan2(away_y, away_x) + 0.3 + 0.7 * chance[1]
        away_x, away_y = math.cos(angle), math.sin(angle)
        for wall in walls:
            into = least(away_x * wall[0] + away_y * wall[1], 0.0) * (wall[2] < 1.25 * vehicle.radius)
            away_x, away_y = away_x - 1.2 * into * wall[0], away_y - 1.2 * into * wall[1]
        memory[AWAY] = yaw + math.atan2(away_y, away_x)
        memory[YIELD_FOR] = (0.5 + chance[1]) * (1 + memory[TRIES]) * 3 * vehicle.radius / vehicle.speed


@kernel
def navigate(
    vehicle: Vehicle,
    walls: Walls,
    costmap: Costmap,
    search: Search,
    pose: np.ndarray,
    odom: np.ndarray,
    goals: np.ndarray,
    neighbours: np.ndarray,
    key: int,
    paths: np.ndarray,
    memories: np.ndarray,
    obstructions: np.ndarray,
    planes: np.ndarray,
    twist_out: np.ndarray,
) -> None:
    """Fill twist_out (n, 3). `goals` (n, 6) and `neighbours` (n, k, 11) are those sensors' readings.

    `obstructions` (n, OBSTRUCTIONS, 3) are x, y and radius of the bodies that have stood in each one's way.
    `planes` (2 * WALL_SECTORS + k, 3) is working space, and `key` decides the random choices.
    """
    near_walls, planes, radius = planes[:WALL_SECTORS], planes[WALL_SECTORS:], vehicle.radius
    for i in range(len(pose)):
        (x, y, yaw), goal, memory, count = (pose[i, 0], pose[i, 1], pose[i, 2]), goals[i], memories[i], 0
        cos, sin, own = math.cos(yaw), math.sin(yaw), (odom[i, 3], odom[i, 4])
        while count < neighbours.shape[1] and neighbours[i, count, ID] >= 0:
            count += 1
        others = neighbours[i, :count]
        reach = radius + vehicle.speed * most(WALL_HORIZON, vehicle.dt + vehicle.speed / vehicle.braking) + LEAST_GAP
        own_walls = near_walls[: _nearest_walls(walls, x, y, cos, sin, reach, near_walls)]
        memory[REPLAN_IN], memory[YIELD_FOR] = (
            most(memory[REPLAN_IN] - vehicle.dt, 0.0),
            most(memory[YIELD_FOR] - vehicle.dt, 0.0),
        )

        # Where it would like to go.
        is_parked, is_there = goal[5] > 0, math.hypot(goal[0] - x, goal[1] - y) <= goal[4]
        to_x, to_y, is_last = (
            (x, y, True) if is_there else _waypoint(costmap, search, x, y, goal, paths[i], memory, obstructions[i])
        )
        distance, (to_x, to_y) = math.hypot(to_x - x, to_y - y), rotated(to_x - x, to_y - y, cos, -sin)
        ahead, crowding = (to_x / most(distance, 1e-9), to_y / most(distance, 1e-9)), 0.0
        speed = (
            least(vehicle.speed, least(distance / (2 * vehicle.dt), math.sqrt(vehicle.braking * distance)))
            if is_last
            else vehicle.speed
        )
        for other in others:
            along, gap = other[X] * ahead[0] + other[Y] * ahead[1], other[RANGE] - other[RADIUS] - radius
            is_oncoming = other[VX] * ahead[0] + other[VY] * ahead[1] < 0.3 * vehicle.speed
            if other[RADIUS] > 0 and is_oncoming and along > 0.8 * other[RANGE] and not (is_last and along > distance):
                crowding = most(crowding, 1 - gap / (vehicle.speed * vehicle.horizon))
        wanted = rotated(
            speed * ahead[0], speed * ahead[1], math.cos(KEEP_RIGHT * crowding), -math.sin(KEEP_RIGHT * crowding)
        )
        if is_parked:
            wanted = wanted[0] / 3, wanted[1] / 3

        # Whether it is getting anywhere.
        if distance == 0 or math.hypot(x - memory[ANCHOR_X], y - memory[ANCHOR_Y]) > 2 * radius:
            memory[ANCHOR_X], memory[ANCHOR_Y], memory[STUCK_FOR] = x, y, 0.0
            memory[TRIES] = most(memory[TRIES] - 0.1, 0.0)
        memory[STUCK_FOR] += vehicle.dt * (memory[YIELD_FOR] == 0)
        if memory[STUCK_FOR] > vehicle.patience + 2 * radius / vehicle.speed and not is_parked:
            _give_way(vehicle, memory, own_walls, others, ahead, yaw, (uniform(key, i, 0), uniform(key, i, 1)))
            for other in others:
                if math.hypot(other[VX], other[VY]) < 0.2 * vehicle.speed:
                    dx, dy = rotated(other[X], other[Y], cos, sin)
                    _remember(obstructions[i], x + dx, y + dy, other[RADIUS] + radius)
            is_whole = memory[TRIES] >= 3 and uniform(key, i, 2) < 0.2
            _replan(costmap, search, x, y, goal, obstructions[i], paths[i], memory, is_whole)
        is_yielding = memory[YIELD_FOR] > 0
        if is_yielding:
            wanted = vehicle.speed * math.cos(memory[AWAY] - yaw), vehicle.speed * math.sin(memory[AWAY] - yaw)

        # What the walls and the others allow of that.
        for k, wall in enumerate(own_walls):
            planes[k, 0], planes[k, 1], planes[k, 2] = (
                wall[0],
                wall[1],
                least((radius + 3 * LEAST_GAP - wall[2]) / WALL_HORIZON, 0.0),
            )
        # Wedged between two that stand still, it can get out only by giving up some of its margin.
        is_wedged = is_yielding and memory[TRIES] >= 4
        for k, other in enumerate(others):
            share = 1.0 if other[RADIUS] == 0 or is_parked else 0.5
            is_squeezing = is_wedged and math.hypot(other[VX], other[VY]) < 0.05 * vehicle.speed
            margin = least(vehicle.margin, 2 * LEAST_GAP) if is_squeezing else vehicle.margin
            apart, velocity = radius + other[RADIUS] + margin, (other[VX], other[VY])
            row = planes[len(own_walls) + k]
            row[0], row[1], row[2] = half_plane(other[X], other[Y], apart, own, velocity, vehicle.horizon, share)
        vx, vy = choose_velocity(planes[: len(own_walls) + count], len(own_walls), vehicle.speed, wanted)
        for wall in own_walls:
            # Right at a wall, a heading that merely approaches the wall's own would never be safe to drive on.
            if wall[2] < radius + 2 * LEAST_GAP:
                vx, vy = vx + 0.15 * math.hypot(vx, vy) * wall[0], vy + 0.15 * math.hypot(vx, vy) * wall[1]

        # And what its drive can do of that, safely.
        speed, angle, sideways = math.hypot(vx, vy), math.atan2(vy, vx), 0.0
        facing = wrapped(goal[2] - yaw) if is_there and goal[3] > 0 else 0.0
        if vehicle.kind == CAR:
            speed, turn = _steer_car(
                vehicle,
                angle,
                speed * (speed > 0.03 * vehicle.speed),
                distance if is_last else np.inf,
                own_walls,
                others,
                memory,
            )
        elif vehicle.kind == HOLONOMIC:
            turn = min(
                max(
                    (facing if is_there else math.atan2(ahead[1], ahead[0])) / (2 * most(TURN_TIME, vehicle.dt)),
                    -vehicle.turn_rate,
                ),
                vehicle.turn_rate,
            )
            speed = least(speed, _safe_speed(vehicle, angle, turn * vehicle.dt, own_walls, others))
            speed, sideways = speed * math.cos(angle), speed * math.sin(angle)
        else:
            if speed < 0.05 * vehicle.speed:
                angle, speed = (
                    facing if is_there else math.atan2(wanted[1], wanted[0]),
                    speed * most(math.cos(angle), 0.0) * (not is_there),
                )
                is_reversing = False
            else:
                # It backs up when it is pushed back, and turns round only when it wants to go that way.
                is_reversing = vx < 0 and (is_there or is_yielding or wanted[0] > 0)
            angle = wrapped(angle + math.pi) if is_reversing else angle
            turn = min(max(angle / most(TURN_TIME, vehicle.dt), -vehicle.turn_rate), vehicle.turn_rate)
            safe = _safe_speed(vehicle, math.pi * is_reversing, turn * vehicle.dt, own_walls, others)
            speed = least(speed * most(math.cos(angle), 0.0) ** 2, safe) * (-1 if is_reversing else 1)
        twist_out[i, 0], twist_out[i, 1], twist_out[i, 2] = speed, sideways, turn
