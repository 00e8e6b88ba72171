"""The parts of a dynamic substep around pymunk's contact solver.

A velocity here is vx, vy and yaw rate in the map frame; a target is a twist in the body frame.
"""

from __future__ import annotations

import math

import numpy as np

from sim_node.core.model import Shapes
from sim_node.engine.kernels.arcs import chord
from sim_node.engine.kernels.gaps import TOUCH, body_to_body, body_to_walls, is_disc
from sim_node.engine.kernels.jit import inlined, kernel
from sim_node.engine.kernels.walls import Walls

# No body moves further in a substep than this share of its inradius, so its centre never crosses a wall.
MAX_MOVE = 0.9
# Overlaps under this, in metres, are rounding.
SLACK = 1e-9
SEPARATION_ROUNDS = 8
AT_A_WALL = 1e-4


@kernel
def fastest_rim(shapes: Shapes, velocity: np.ndarray, target: np.ndarray) -> float:
    """The highest speed of any outline, now or as driven."""
    fastest = 0.0
    for i in range(len(velocity)):
        if shapes.inverse_mass[i] == 0:
            continue
        speed = math.sqrt(max(velocity[i, 0] ** 2 + velocity[i, 1] ** 2, target[i, 0] ** 2 + target[i, 1] ** 2))
        spin = max(abs(velocity[i, 2]), abs(target[i, 2]))
        fastest = max(fastest, speed if is_disc(shapes, i) else speed + spin * shapes.radius[i])
    return fastest


@kernel
def drive(
    shapes: Shapes,
    pose: np.ndarray,
    target: np.ndarray,
    contact: np.ndarray,
    powered: np.ndarray,
    handling: np.ndarray,
    dt: float,
    velocity: np.ndarray,
) -> None:
    """A free robot takes its target at once, and one in contact pushes with its traction. Other bodies coast.

    `handling` (n, 4) is whether it follows a target, traction in m/s2, damping in 1/s, and rest speed in m/s.
    """
    for i in range(len(pose)):
        if shapes.inverse_mass[i] == 0:
            continue
        if not handling[i, 0]:
            rim = math.sqrt(velocity[i, 0] ** 2 + velocity[i, 1] ** 2) + abs(velocity[i, 2]) * shapes.radius[i]
            kept = 0.0 if rim < handling[i, 3] and not powered[i] else math.exp(-handling[i, 2] * dt)
            for axis in range(3):
                velocity[i, axis] *= kept
            continue
        dx, dy = chord(pose[i, 2], target[i, 0], target[i, 1], target[i, 2], dt)
        vx, vy, spin = dx / dt, dy / dt, target[i, 2]
        if contact[i, 0]:
            most = handling[i, 1] * dt
            ax, ay = vx - velocity[i, 0], vy - velocity[i, 1]
            share = min(1.0, most / max(math.sqrt(ax * ax + ay * ay), 1e-300))
            vx, vy = velocity[i, 0] + share * ax, velocity[i, 1] + share * ay
            most_spin = 2 * most / shapes.radius[i]
            spin = min(max(spin, velocity[i, 2] - most_spin), velocity[i, 2] + most_spin)
        velocity[i, 0], velocity[i, 1], velocity[i, 2] = vx, vy, spin


@inlined
def _move(
    shapes: Shapes,
    pose: np.ndarray,
    start: np.ndarray,
    i: int,
    dx: float,
    dy: float,
    turn: float,
    walls: Walls,
) -> bool:
    """Move a body as far as the walls allow, and say whether it ends near one."""
    x, y, yaw = pose[i, 0], pose[i, 1], pose[i, 2]
    longest = MAX_MOVE * shapes.inradius[i]
    for _attempt in range(12):
        pose[i, 0], pose[i, 1], pose[i, 2] = x + dx, y + dy, yaw + turn
        for _push in range(8):
            if (pose[i, 0] - start[i, 0]) ** 2 + (pose[i, 1] - start[i, 1]) ** 2 > longest * longest:
                break
            gap, nx, ny = body_to_walls(shapes, pose, i, walls, 2 * TOUCH)
            if gap > -SLACK:
                return gap < 2 * TOUCH
            pose[i, 0] -= gap * nx
            pose[i, 1] -= gap * ny
        # Wedged, or too fast.
        dx, dy, turn = dx / 2, dy / 2, turn / 2
    pose[i, 0], pose[i, 1], pose[i, 2] = x, y, yaw
    return True


@kernel
def advance(
    shapes: Shapes,
    pose: np.ndarray,
    velocity: np.ndarray,
    dt: float,
    walls: Walls,
    start_out: np.ndarray,
    near_wall_out: np.ndarray,
) -> None:
    """Move every body by its velocity, never into a wall."""
    for i in range(len(pose)):
        start_out[i, 0], start_out[i, 1] = pose[i, 0], pose[i, 1]
        if shapes.inverse_mass[i] > 0:
            dx, dy, turn = velocity[i, 0] * dt, velocity[i, 1] * dt, velocity[i, 2] * dt
            near_wall_out[i] = _move(shapes, pose, start_out, i, dx, dy, turn, walls)


@kernel
def separate(
    shapes: Shapes,
    pose: np.ndarray,
    start: np.ndarray,
    walls: Walls,
    pairs: np.ndarray,
    pushes: np.ndarray,
    near_wall: np.ndarray,
) -> None:
    """Push overlapping bodies apart, the lighter further. `pushes` (n, 2) is zero before and after."""
    for _ in range(SEPARATION_ROUNDS):
        overlapping = False
        for pair in range(len(pairs)):
            i, j = pairs[pair, 0], pairs[pair, 1]
            # A body at a wall may be unable to give way, however light it is.
            give_i = shapes.inverse_mass[i] * (AT_A_WALL if near_wall[i] else 1.0)
            give_j = shapes.inverse_mass[j] * (AT_A_WALL if near_wall[j] else 1.0)
            give = give_i + give_j
            gap, nx, ny = body_to_body(shapes, pose, i, j)
            if gap < -TOUCH / 10 and give > 0:
                overlapping = True
                for body, share in ((i, -give_i / give), (j, give_j / give)):
                    pushes[body, 0] += share * gap * nx
                    pushes[body, 1] += share * gap * ny
        if not overlapping:
            return
        for pair in range(len(pairs)):
            for side in range(2):
                i = pairs[pair, side]
                if pushes[i, 0] != 0 or pushes[i, 1] != 0:
                    near_wall[i] = _move(shapes, pose, start, i, pushes[i, 0], pushes[i, 1], 0.0, walls)
                    pushes[i, 0], pushes[i, 1] = 0.0, 0.0
