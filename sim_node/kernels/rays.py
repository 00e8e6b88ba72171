"""Fans of beams against walls and bodies.

Each nearby segment or disc is visited once, and tested only against the beams in its angular span.
Walls come near to far, so that whole branches of their tree are skipped once they are hidden.
Spans are approximate and padded; the test for each beam is exact.

Below, points are relative to the sensor with beam 0 along +x, and angles run from 0 to 2 pi.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sim_node.core.model import Shapes
from sim_node.kernels.gaps import edge_of, is_disc, rotated
from sim_node.kernels.grid import Grid, cells_around, slots_in_row
from sim_node.kernels.jit import helper, inlined, kernel
from sim_node.kernels.walls import MAX_DEPTH, Walls, next_leaf

# Radians added to each side of a span; twice the largest error of `_bearing`.
PADDING = 2.5e-5
# Metres by which a beam may miss an end of a segment and still hit, so that none slips through a corner.
CORNER = 1e-9
# A sensor this little behind a segment (in m2, as twice the triangle's area) still sees it.
EDGE_ON = 1e-7


class Fan(NamedTuple):
    cos: np.ndarray  # (beams,) of each beam's angle from beam 0
    sin: np.ndarray
    beams_per_radian: float
    reach: float  # m


def new_fan(beams: int, increment: float, reach: float) -> Fan:
    angles = increment * np.arange(beams)
    return Fan(np.cos(angles), np.sin(angles), 1 / increment, float(reach))


def new_scratch(fan: Fan) -> tuple[np.ndarray, np.ndarray]:
    """Working space for one thread's calls of `cast_fans`."""
    return np.empty(len(fan.cos)), np.empty(MAX_DEPTH + 2, np.int64)


@inlined
def _bearing(x: float, y: float) -> float:
    """atan2 within 1.2e-5 rad, from Abramowitz and Stegun's formula 4.4.47."""
    small, large = min(abs(x), abs(y)), max(abs(x), abs(y), 1e-300)
    ratio = small / large
    square = ratio * ratio
    angle = ratio * (
        0.9998660 + square * (-0.3302995 + square * (0.1801410 + square * (-0.0851330 + square * 0.0208351)))
    )
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    return math.tau - angle if y < 0 else angle


@inlined
def _beams_between(fan: Fan, low: float, high: float) -> tuple[np.uint64, np.uint64]:
    """The first beam and the end beam from angle `low` to `high`."""
    beams = float(len(fan.cos))
    first = min(max(np.ceil((low - PADDING) * fan.beams_per_radian), 0.0), beams)
    end = min(np.floor((high + PADDING) * fan.beams_per_radian) + 1, beams)
    return np.uint64(np.int64(first)), np.uint64(np.int64(end))


@inlined
def _span_of_disc(x: float, y: float, radius: float, distance_squared: float) -> tuple[float, float]:
    """Angles that enclose a disc; the higher may pass 2 pi. The tangent stands in for the half angle."""
    half = min(radius / math.sqrt(distance_squared - radius * radius), math.pi / 2)
    low = _bearing(x, y) - half
    low = low + math.tau if low < 0 else low
    return low, low + 2 * half


@inlined
def _draw_segment(fan: Fan, depth: np.ndarray, ax: float, ay: float, bx: float, by: float) -> None:
    """Shorten the beams that hit a segment which runs anticlockwise about the sensor."""
    low, high = _bearing(ax, ay), _bearing(bx, by)
    high = high + math.tau if high < low - PADDING else high
    while True:
        first, end = _beams_between(fan, low, high)
        for beam in range(first, end):
            cos, sin = fan.cos[beam], fan.sin[beam]
            past_a, short_of_b = ax * sin - ay * cos, by * cos - bx * sin
            share = max(past_a, 0.0) / (max(past_a, 0.0) + max(short_of_b, 1e-300))
            distance = (ax + share * (bx - ax)) * cos + (ay + share * (by - ay)) * sin
            hit = min(past_a, short_of_b, distance) >= -CORNER
            depth[beam] = min(depth[beam], distance if hit else np.inf)
        if high + PADDING < math.tau:
            return
        low, high = 0.0, high - math.tau


@inlined
def _draw_disc(fan: Fan, depth: np.ndarray, x: float, y: float, radius: float) -> None:
    low, high = _span_of_disc(x, y, radius, x * x + y * y)
    while True:
        first, end = _beams_between(fan, low, high)
        for beam in range(first, end):
            along, aside = x * fan.cos[beam] + y * fan.sin[beam], x * fan.sin[beam] - y * fan.cos[beam]
            inside = radius * radius - aside * aside
            distance = along - math.sqrt(max(inside, 0.0))
            depth[beam] = min(depth[beam], distance if (inside >= 0) & (along > 0) else np.inf)
        if high + PADDING < math.tau:
            return
        low, high = 0.0, high - math.tau


@inlined
def _box_distance_squared(walls: Walls, node: int, x: float, y: float) -> float:
    dx = max(walls.boxes[node, 0] - x, x - walls.boxes[node, 2], 0.0)
    dy = max(walls.boxes[node, 1] - y, y - walls.boxes[node, 3], 0.0)
    return dx * dx + dy * dy


@inlined
def _is_hidden(
    fan: Fan, depth: np.ndarray, walls: Walls, node: int, x: float, y: float, cos: float, sin: float
) -> bool:
    """Whether every beam toward a node's box ends before it."""
    nearest = _box_distance_squared(walls, node, x, y)
    if nearest > fan.reach * fan.reach:
        return True
    half_x = (walls.boxes[node, 2] - walls.boxes[node, 0]) / 2
    half_y = (walls.boxes[node, 3] - walls.boxes[node, 1]) / 2
    cx, cy = rotated(walls.boxes[node, 0] + half_x - x, walls.boxes[node, 1] + half_y - y, cos, -sin)
    radius_squared, distance_squared = half_x * half_x + half_y * half_y, cx * cx + cy * cy
    if distance_squared <= 1.1 * radius_squared:
        return False
    low, high = _span_of_disc(cx, cy, math.sqrt(radius_squared), distance_squared)
    while True:
        first, end = _beams_between(fan, low, high)
        for beam in range(first, end):
            if depth[beam] * depth[beam] > nearest:
                return False
        if high + PADDING < math.tau:
            return True
        low, high = 0.0, high - math.tau


@inlined
def _draw_walls(
    fan: Fan, depth: np.ndarray, stack: np.ndarray, walls: Walls, x: float, y: float, cos: float, sin: float
) -> None:
    segments, links = walls.segments, walls.links
    stack[0], top = 0, 1
    while top:
        top -= 1
        node = stack[top]
        if _is_hidden(fan, depth, walls, node, x, y, cos, sin):
            continue
        if links[node, 2] != node + 1:
            left, right = node + 1, links[node + 1, 2]
            swap = _box_distance_squared(walls, left, x, y) < _box_distance_squared(walls, right, x, y)
            stack[top], stack[top + 1] = (right, left) if swap else (left, right)
            top += 2
            continue
        for s in range(np.uint64(links[node, 0]), np.uint64(links[node, 1])):
            ax, ay, bx, by = segments[s, 0] - x, segments[s, 1] - y, segments[s, 2] - x, segments[s, 3] - y
            in_reach = max(min(ax, bx), min(ay, by), -max(ax, bx), -max(ay, by)) <= fan.reach
            if in_reach & (ax * by - ay * bx > -EDGE_ON):
                ax, ay = rotated(ax, ay, cos, -sin)
                bx, by = rotated(bx, by, cos, -sin)
                _draw_segment(fan, depth, ax, ay, bx, by)


@helper
def _draw_polygon(fan: Fan, depth: np.ndarray, shapes: Shapes, body: int, x: float, y: float, yaw: float) -> bool:
    """Draw a polygon whose pose is given from the sensor. Returns whether the sensor is outside it."""
    cos, sin, outside = math.cos(yaw), math.sin(yaw), False
    for corner in range(shapes.corner_range[body, 0], shapes.corner_range[body, 1]):
        bx, by, ax, ay = edge_of(shapes, body, corner)
        ax, ay = rotated(ax, ay, cos, sin)
        bx, by = rotated(bx, by, cos, sin)
        if (ax + x) * (by + y) - (ay + y) * (bx + x) > -EDGE_ON:
            _draw_segment(fan, depth, ax + x, ay + y, bx + x, by + y)
            outside = True
    return outside


@helper
def _wall_between(walls: Walls, x: float, y: float, dx: float, dy: float) -> bool:
    """Whether a wall crosses the line from (x, y) to (x + dx, y + dy)."""
    segments, reach = walls.segments, max(abs(dx), abs(dy))
    leaf = next_leaf(walls, 0, x, y, reach)
    while leaf >= 0:
        for s in range(walls.links[leaf, 0], walls.links[leaf, 1]):
            ax, ay, bx, by = segments[s, 0] - x, segments[s, 1] - y, segments[s, 2] - x, segments[s, 3] - y
            within = ax * dy - ay * dx >= 0 and dx * by - dy * bx >= 0 and ax * by - ay * bx > 0
            if within and (ax - dx) * (by - dy) - (ay - dy) * (bx - dx) <= -EDGE_ON:
                return True
        leaf = next_leaf(walls, leaf + 1, x, y, reach)
    return False


@kernel
def cast_fans(
    fan: Fan,
    mounts: np.ndarray,
    walls: Walls,
    shapes: Shapes,
    pose: np.ndarray,
    grid: Grid,
    first_slot: int,
    end_slot: int,
    first_row: int,
    depth: np.ndarray,
    stack: np.ndarray,
    ranges_out: np.ndarray,
) -> None:
    """Fill ranges_out (n, mounts, beams) in metres for the n bodies from `first_row` on.

    A miss reads inf, and a sensor buried in a wall or another body reads 0. `mounts` (m, 3) holds
    each fan's x, y and the angle of its beam 0 in the body frame. Bodies are taken in the grid's
    order, which keeps their neighbours in the cache; only those in the given slots are done.
    """
    discs = grid.discs
    for own_slot in range(first_slot, end_slot):
        own = grid.body[own_slot]
        if not 0 <= own - first_row < len(ranges_out):
            continue
        for mount in range(len(mounts)):
            x, y, heading = discs[own_slot, 0], discs[own_slot, 1], pose[own, 2] + mounts[mount, 2]
            buried = False
            if mounts[mount, 0] != 0 or mounts[mount, 1] != 0:
                yaw = pose[own, 2]
                dx, dy = rotated(mounts[mount, 0], mounts[mount, 1], math.cos(yaw), math.sin(yaw))
                buried = dx * dx + dy * dy > shapes.inradius[own] ** 2 and _wall_between(walls, x, y, dx, dy)
                x, y = x + dx, y + dy
            cos, sin = math.cos(heading), math.sin(heading)
            for beam in range(len(depth)):
                depth[beam] = np.inf

            first_column, last_column, first_grid_row, last_grid_row = cells_around(grid, x, y, fan.reach)
            for row in range(first_grid_row, last_grid_row + 1):
                first, end = slots_in_row(grid, row, first_column, last_column)
                for slot in range(np.uint64(first), np.uint64(end)):
                    dx, dy, radius = discs[slot, 0] - x, discs[slot, 1] - y, discs[slot, 2]
                    if (dx * dx + dy * dy > (fan.reach + radius) ** 2) | (slot == np.uint64(own_slot)):
                        continue
                    dx, dy = rotated(dx, dy, cos, -sin)
                    body = grid.body[slot]
                    if len(shapes.corners) and not is_disc(shapes, body):
                        buried |= not _draw_polygon(fan, depth, shapes, body, dx, dy, pose[body, 2] - heading)
                    elif dx * dx + dy * dy > radius * radius:
                        _draw_disc(fan, depth, dx, dy, radius)
                    else:
                        buried = True
            _draw_walls(fan, depth, stack, walls, x, y, cos, sin)

            out = ranges_out[own - first_row, mount]
            for beam in range(len(depth)):
                distance = 0.0 if buried else max(depth[beam], 0.0)
                out[beam] = distance if distance <= fan.reach else np.inf
