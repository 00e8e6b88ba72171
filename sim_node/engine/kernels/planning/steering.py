"""What each kind of drive can do, safely, of a wanted velocity. All is in the robot's own frame.

`walls` (w, 3) has the direction away from each near wall and its distance, and `others` a row for each neighbour.
"""

from __future__ import annotations

import math

import numpy as np

from sim_node.engine.kernels.geometry.arcs import wrapped
from sim_node.engine.kernels.jit import helper, inlined
from sim_node.engine.kernels.planning.vehicle import LEAST_GAP, RADIUS, RANGE, Vehicle, X, Y
from sim_node.engine.kernels.scalars import least, most

# Seconds in which it means to face a new direction.
TURN_TIME = 0.25


@inlined
def _stoppable(vehicle: Vehicle, gap: float) -> float:
    """The speed at which it can go on until the next decision, and still stop within a gap."""
    gap = most(gap, 0.0)
    return 2 * gap / (vehicle.dt + math.sqrt(vehicle.dt**2 + 2 * gap / vehicle.braking))


@helper
def _safe_speed(vehicle: Vehicle, angle: float, turn: float, walls: np.ndarray, others: np.ndarray) -> float:
    """In a direction that changes by `turn` meanwhile. It takes up no more than half of the gap to any body."""
    spread = abs(turn) / 4 + vehicle.swerve
    speed, cos, sin = vehicle.speed, math.cos(angle + turn / 2), math.sin(angle + turn / 2)
    for wall in walls:
        closing = spread - wall[0] * cos - wall[1] * sin
        if closing > 0:
            speed = least(speed, _stoppable(vehicle, wall[2] - vehicle.radius - LEAST_GAP) / closing)
    for other in others:
        closing = spread + (other[X] * cos + other[Y] * sin) / most(other[RANGE], 1e-9)
        if closing > 0:
            speed = least(
                speed, _stoppable(vehicle, (other[RANGE] - other[RADIUS] - vehicle.radius - LEAST_GAP) / 2) / closing
            )
    return speed


@inlined
def _turn_toward(vehicle: Vehicle, angle: float, slowness: float) -> float:
    return min(max(angle / (slowness * most(TURN_TIME, vehicle.dt)), -vehicle.turn_rate), vehicle.turn_rate)


@helper
def steer_car(
    vehicle: Vehicle, angle: float, speed: float, distance: float, gear: int, walls: np.ndarray, others: np.ndarray
) -> tuple:
    """Speed, turn rate and gear. What it cannot turn toward by driving ahead, it turns toward by shunting."""
    tightest, speed = vehicle.turn_rate, speed * (speed > 0.03 * vehicle.speed)
    if gear == 0 and (abs(angle) > 1.6 or 2 * abs(math.sin(angle)) > 1.2 * tightest * distance):
        gear = -1
    elif abs(angle) < 0.3:
        gear = 0
    way = -1 if gear < 0 else 1
    curve = min(max(angle * most(2 * tightest, 2 / most(distance, 1e-3)), -tightest), tightest)
    speed = vehicle.speed / 2 if gear and speed > 0 else speed * most(math.cos(angle), 0.3)
    safe = _safe_speed(vehicle, math.pi * (way < 0), curve * speed * vehicle.dt, walls, others)
    is_blocked = safe < least(0.15 * vehicle.speed, speed) and abs(angle) >= 0.3
    return way * least(speed, safe), curve * least(speed, safe), -way if is_blocked else gear


@helper
def steer_holonomic(
    vehicle: Vehicle, angle: float, speed: float, facing: float, walls: np.ndarray, others: np.ndarray
) -> tuple:
    """vx, vy and turn rate."""
    turn = _turn_toward(vehicle, facing, 2.0)
    speed = least(speed, _safe_speed(vehicle, angle, turn * vehicle.dt, walls, others))
    return speed * math.cos(angle), speed * math.sin(angle), turn


@helper
def steer_differential(
    vehicle: Vehicle, angle: float, speed: float, is_reversing: bool, walls: np.ndarray, others: np.ndarray
) -> tuple:
    """Speed and turn rate."""
    angle = wrapped(angle + math.pi) if is_reversing else angle
    turn = _turn_toward(vehicle, angle, 1.0)
    safe = _safe_speed(vehicle, math.pi * is_reversing, turn * vehicle.dt, walls, others)
    return least(speed * most(math.cos(angle), 0.0) ** 2, safe) * (-1 if is_reversing else 1), turn
