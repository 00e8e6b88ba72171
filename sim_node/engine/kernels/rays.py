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
from sim_node.engine.kernels.gaps import edge_of, is_disc, rotated
from sim_node.engine.kernels.grid import Grid, cells_around, slots_in_row
from sim_node.engine.kernels.jit import helper, inlined, kernel
from sim_node.engine.kernels.scalars import least, most
from sim_node.engine.kernels.walls import LEAF_SIZE, MAX_DEPTH, Walls, is_near, next_leaf

# Radians added to each side of a span; twice the largest error of `_bearing`.
PADDING = 2.5e-5
# Metres by which a beam may miss an end of a segment and still hit, so that none slips through a corner.
CORNER = 1e-9
# A sensor this little behind a segment (in m2, as twice the triangle's area) still sees it.
EDGE_ON = 1e-7

# Spans are worked out for this many shapes at once, in vectors of up to this many lanes.
BATCH, LANES, FIELDS = LEAF_SIZE, 8, 8
AX, AY, BX, BY, RADIUS_SQUARED, FIRST, END, WRAPPED_END = (np.uint64(field * BATCH) for field in range(FIELDS))


class Fan(NamedTuple):
    cos: np.ndarray  # of each beam's angle from beam 0, with spare beams up to a whole number of vectors
    sin: np.ndarray
    beams: int
    beams_per_radian: float
    reach: float  # m


def new_fan(beams: int, increment: float, reach: float) -> Fan:
    angles = increment * np.arange(beams + -beams % LANES)
    return Fan(np.cos(angles), np.sin(angles), beams, 1 / increment, float(reach))


class Scratch(NamedTuple):
    """Working space for one thread's calls of `cast_fans`."""

    depth: np.ndarray  # (beams,) m to the nearest hit so far
    stack: np.ndarray  # nodes of the walls' tree still to visit
    batch: np.ndarray  # (FIELDS * BATCH,) segments or discs whose spans are worked out together, field by field
    chosen: np.ndarray  # (BATCH + 1,) those of them that some beam may hit


def new_scratch(fan: Fan) -> Scratch:
    stack, chosen = np.empty(MAX_DEPTH + 2, np.int64), np.empty(BATCH + 1, np.uint64)
    return Scratch(np.empty(len(fan.cos)), stack, np.zeros(FIELDS * BATCH), chosen)


@inlined
def _bearing(x: float, y: float) -> float:
    """atan2 within 1.2e-5 rad, from Abramowitz and Stegun's formula 4.4.47."""
    ratio = least(abs(x), abs(y)) / most(most(abs(x), abs(y)), 1e-300)
    square = ratio * ratio
    angle = ratio * (
        0.9998660 + square * (-0.3302995 + square * (0.1801410 + square * (-0.0851330 + square * 0.0208351)))
    )
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    return math.tau - angle if y < 0 else angle


@inlined
def _span(fan: Fan, low: float, high: float) -> tuple[float, float, float]:
    """The beams from angle `low` to `high`: first and end, and the end of those from 0 if it passes 2 pi."""
    beams = float(fan.beams)
    first = most(np.ceil((low - PADDING) * fan.beams_per_radian), 0.0)
    end = least(np.floor((high + PADDING) * fan.beams_per_radian) + 1, beams)
    wrapped_end = least(np.floor((high + PADDING - math.tau) * fan.beams_per_radian) + 1, beams)
    return first, end, wrapped_end


@inlined
def _span_of_segment(fan: Fan, ax: float, ay: float, bx: float, by: float) -> tuple[float, float, float]:
    low, high = _bearing(ax, ay), _bearing(bx, by)
    return _span(fan, low, high + math.tau if high < low - PADDING else high)


@inlined
def _span_of_disc(fan: Fan, x: float, y: float, radius_squared: float) -> tuple[float, float, float]:
    """The tangent stands in for the half angle, which it never falls below."""
    half = least(math.sqrt(radius_squared / most(x * x + y * y - radius_squared, 1e-300)), math.pi / 2)
    low = _bearing(x, y) - half
    low = low + math.tau if low < 0 else low
    return _span(fan, low, low + 2 * half)


@inlined
def _whole_vectors(first: float, end: float) -> tuple[np.uint64, np.uint64]:
    """A span widened to whole vectors. Testing a few beams in vain is quicker than testing them one by one.

    Unsigned, which spares a check for negative indices on every access.
    """
    return np.uint64(np.int64(first) & -LANES), np.uint64((np.int64(end) + LANES - 1) & -LANES)


@inlined
def _draw_segment(
    fan: Fan, depth: np.ndarray, ax: float, ay: float, bx: float, by: float, span: tuple[float, float, float]
) -> None:
    """Shorten the beams that hit a segment which runs anticlockwise about the sensor."""
    first, end, wrapped_end = span
    while True:
        for beam in range(*_whole_vectors(first, end)):
            cos, sin = fan.cos[beam], fan.sin[beam]
            past_a, short_of_b = ax * sin - ay * cos, by * cos - bx * sin
            share = most(past_a, 0.0) / (most(past_a, 0.0) + most(short_of_b, 1e-300))
            distance = (ax + share * (bx - ax)) * cos + (ay + share * (by - ay)) * sin
            hit = least(least(past_a, short_of_b), distance) >= -CORNER
            # With `least` this becomes a masked store, which stalls the next load of the same beams.
            depth[beam] = min(depth[beam], distance if hit else np.inf)
        if wrapped_end <= 0:
            return
        first, end, wrapped_end = 0.0, wrapped_end, 0.0


@inlined
def _draw_disc(
    fan: Fan, depth: np.ndarray, x: float, y: float, radius_squared: float, span: tuple[float, float, float]
) -> None:
    first, end, wrapped_end = span
    while True:
        for beam in range(*_whole_vectors(first, end)):
            along, aside = x * fan.cos[beam] + y * fan.sin[beam], x * fan.sin[beam] - y * fan.cos[beam]
            inside = radius_squared - aside * aside
            distance = along - math.sqrt(most(inside, 0.0))
            depth[beam] = min(depth[beam], distance if (inside >= 0) & (along > 0) else np.inf)
        if wrapped_end <= 0:
            return
        first, end, wrapped_end = 0.0, wrapped_end, 0.0


@inlined
def _box_distance_squared(walls: Walls, node: int, x: float, y: float) -> float:
    box = np.uint64(node)
    dx = most(most(walls.boxes[box, 0] - x, x - walls.boxes[box, 2]), 0.0)
    dy = most(most(walls.boxes[box, 1] - y, y - walls.boxes[box, 3]), 0.0)
    return dx * dx + dy * dy


@inlined
def _is_hidden(
    fan: Fan, depth: np.ndarray, walls: Walls, node: int, x: float, y: float, cos: float, sin: float
) -> bool:
    """Whether every beam toward a node's box ends before it."""
    nearest, box = _box_distance_squared(walls, node, x, y), np.uint64(node)
    if nearest > fan.reach * fan.reach:
        return True
    half_x, half_y = (walls.boxes[box, 2] - walls.boxes[box, 0]) / 2, (walls.boxes[box, 3] - walls.boxes[box, 1]) / 2
    cx, cy = rotated(walls.boxes[box, 0] + half_x - x, walls.boxes[box, 1] + half_y - y, cos, -sin)
    radius_squared = half_x * half_x + half_y * half_y
    if cx * cx + cy * cy <= 2 * radius_squared:
        return False
    first, end, wrapped_end = _span_of_disc(fan, cx, cy, radius_squared)
    seen = False
    while True:
        for beam in range(*_whole_vectors(first, end)):
            seen |= depth[beam] * depth[beam] > nearest
        if wrapped_end <= 0:
            return not seen
        first, end, wrapped_end = 0.0, wrapped_end, 0.0


@inlined
def _choose(scratch: Scratch, count: int) -> int:
    """List the batch's entries whose span holds a beam, without a branch that could be mispredicted."""
    batch, found = scratch.batch, 0
    for k in range(np.uint64(count)):
        scratch.chosen[np.uint64(found)] = k
        found += (batch[FIRST + k] < batch[END + k]) | (batch[WRAPPED_END + k] > 0)
    return found


@inlined
def _draw_leaf(fan: Fan, scratch: Scratch, walls: Walls, node: int, x: float, y: float, cos: float, sin: float) -> None:
    columns, batch, start = walls.columns, scratch.batch, np.uint64(walls.links[node, 0])
    count = walls.links[node, 1] - walls.links[node, 0]
    # Whole vectors, past the leaf's end if need be: a remainder would be done one at a time.
    for k in range(np.uint64((count + LANES - 1) // LANES * LANES)):
        ax, ay = rotated(columns[0, start + k] - x, columns[1, start + k] - y, cos, -sin)
        bx, by = rotated(columns[2, start + k] - x, columns[3, start + k] - y, cos, -sin)
        first, end, wrapped_end = _span_of_segment(fan, ax, ay, bx, by)
        facing = ax * by - ay * bx > -EDGE_ON
        batch[AX + k], batch[AY + k], batch[BX + k], batch[BY + k], batch[FIRST + k] = ax, ay, bx, by, first
        batch[END + k], batch[WRAPPED_END + k] = end if facing else 0.0, wrapped_end if facing else 0.0
    for index in range(np.uint64(_choose(scratch, count))):
        k = scratch.chosen[index]
        span = batch[FIRST + k], batch[END + k], batch[WRAPPED_END + k]
        _draw_segment(fan, scratch.depth, batch[AX + k], batch[AY + k], batch[BX + k], batch[BY + k], span)


@inlined
def _is_clear_of(walls: Walls, node: int, x: float, y: float, reach: float) -> bool:
    """Whether a small leaf, such as the edge of an open arena, has nothing within reach."""
    if walls.links[node, 1] - walls.links[node, 0] > LANES:
        return False
    near = False
    for s in range(walls.links[node, 0], walls.links[node, 1]):
        near |= is_near(walls, s, x, y, reach)
    return not near


@inlined
def _draw_walls(fan: Fan, scratch: Scratch, walls: Walls, x: float, y: float, cos: float, sin: float) -> None:
    links, stack = walls.links, scratch.stack
    stack[0], top = 0, 1
    while top:
        top -= 1
        node = stack[top]
        if _is_hidden(fan, scratch.depth, walls, node, x, y, cos, sin):
            continue
        if links[node, 2] != node + 1:
            left, right = node + 1, links[node + 1, 2]
            swap = _box_distance_squared(walls, left, x, y) < _box_distance_squared(walls, right, x, y)
            stack[top], stack[top + 1] = right if swap else left, left if swap else right
            top += 2
        elif not _is_clear_of(walls, node, x, y, fan.reach):
            _draw_leaf(fan, scratch, walls, node, x, y, cos, sin)


@inlined
def _draw_discs(fan: Fan, scratch: Scratch, count: int, cos: float, sin: float) -> bool:
    """Draw the discs gathered in the batch, still in the map's axes. Returns whether the sensor is inside one."""
    batch, buried = scratch.batch, False
    for k in range(np.uint64(count if count < 3 else (count + LANES - 1) // LANES * LANES)):
        x, y = rotated(batch[AX + k], batch[AY + k], cos, -sin)
        batch[BX + k], batch[BY + k] = x, y
        batch[FIRST + k], batch[END + k], batch[WRAPPED_END + k] = _span_of_disc(fan, x, y, batch[RADIUS_SQUARED + k])
    for k in range(np.uint64(count)):
        x, y, radius_squared = batch[BX + k], batch[BY + k], batch[RADIUS_SQUARED + k]
        buried |= x * x + y * y <= radius_squared
        _draw_disc(fan, scratch.depth, x, y, radius_squared, (batch[FIRST + k], batch[END + k], batch[WRAPPED_END + k]))
    return buried


@helper
def _draw_polygon(fan: Fan, depth: np.ndarray, shapes: Shapes, body: int, x: float, y: float, yaw: float) -> bool:
    """Draw a polygon whose pose is given from the sensor. Returns whether the sensor is outside it."""
    cos, sin, outside = math.cos(yaw), math.sin(yaw), False
    for corner in range(shapes.corner_range[body, 0], shapes.corner_range[body, 1]):
        bx, by, ax, ay = edge_of(shapes, body, corner)
        ax, ay = rotated(ax, ay, cos, sin)
        bx, by = rotated(bx, by, cos, sin)
        ax, ay, bx, by = ax + x, ay + y, bx + x, by + y
        if ax * by - ay * bx > -EDGE_ON:
            _draw_segment(fan, depth, ax, ay, bx, by, _span_of_segment(fan, ax, ay, bx, by))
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


@inlined
def _draw_bodies(
    fan: Fan,
    scratch: Scratch,
    shapes: Shapes,
    pose: np.ndarray,
    grid: Grid,
    own_slot: int,
    x: float,
    y: float,
    heading: float,
    cos: float,
    sin: float,
) -> bool:
    """Draw every body in reach but the sensor's own. Returns whether the sensor is inside one."""
    discs, batch, gathered, buried = grid.discs, scratch.batch, 0, False
    first_column, last_column, first_row, last_row = cells_around(grid, x, y, fan.reach)
    for row in range(first_row, last_row + 1):
        first, end = slots_in_row(grid, row, first_column, last_column)
        for slot in range(np.uint64(first), np.uint64(end)):
            dx, dy, radius = discs[slot, 0] - x, discs[slot, 1] - y, discs[slot, 2]
            wanted = (dx * dx + dy * dy <= (fan.reach + radius) ** 2) & (slot != np.uint64(own_slot))
            if len(shapes.corners) and wanted and not is_disc(shapes, grid.body[slot]):
                body = grid.body[slot]
                dx, dy = rotated(dx, dy, cos, -sin)
                buried |= not _draw_polygon(fan, scratch.depth, shapes, body, dx, dy, pose[body, 2] - heading)
                continue
            k = np.uint64(gathered)
            batch[AX + k], batch[AY + k], batch[RADIUS_SQUARED + k] = dx, dy, radius * radius
            gathered += wanted
            if gathered == BATCH:
                buried |= _draw_discs(fan, scratch, gathered, cos, sin)
                gathered = 0
    return buried | (gathered > 0 and _draw_discs(fan, scratch, gathered, cos, sin))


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
    scratch: Scratch,
    ranges_out: np.ndarray,
) -> None:
    """Fill ranges_out (n, mounts, beams) in metres for the n bodies from `first_row` on.

    A miss reads inf, and a sensor buried in a wall or another body reads 0. `mounts` (m, 3) holds
    each fan's x, y and the angle of its beam 0 in the body frame. Bodies are taken in the grid's
    order, which keeps their neighbours in the cache; only those in the given slots are done.
    """
    discs, depth = grid.discs, scratch.depth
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

            buried |= _draw_bodies(fan, scratch, shapes, pose, grid, own_slot, x, y, heading, cos, sin)
            _draw_walls(fan, scratch, walls, x, y, cos, sin)

            out = ranges_out[own - first_row, mount]
            for beam in range(fan.beams):
                distance = 0.0 if buried else most(depth[beam], 0.0)
                out[beam] = distance if distance <= fan.reach else np.inf
