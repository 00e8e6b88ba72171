"""What a fish sees of the others."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sim_node.engine.kernels.geometry.arcs import wrapped
from sim_node.engine.kernels.geometry.gaps import rotated
from sim_node.engine.kernels.geometry.grid import Grid, cells_around, slots_in_row
from sim_node.engine.kernels.jit import helper, kernel
from sim_node.engine.kernels.random_numbers import uniform

# The columns of a parsed neighbour, in the body frame. An empty slot has the group -1.
X, Y, Z, HEADING, GROUP = range(5)
LED_SPACING = 0.086  # m from the first LED down to the second, and ahead to the third
LEDS_PER_FISH = 6  # with their reflections
SHALLOWEST_REFLECTION = 0.010  # m
# Sight fades over about this many metres either side of the range, at this steepness.
FADE, STEEPNESS = 1.0, 5.0


class Eyes(NamedTuple):
    """A setting of 0 turns that filter off; an infinite range does."""

    range: float
    blind_spot: float
    occlusion: float
    noise: float
    heading_noise: float
    surface: float  # z of the surface, or inf for no reflections


@helper
def _sort(order: np.ndarray, distance: np.ndarray, count: int) -> None:
    """Shell's sort, which needs no memory."""
    gap = 1
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:
        for k in range(gap, count):
            body, key, place = order[k], distance[k], k
            while place >= gap and distance[place - gap] > key:
                order[place], distance[place] = order[place - gap], distance[place - gap]
                place -= gap
            order[place], distance[place] = body, key
        gap //= 3


@helper
def _visible(
    eyes: Eyes,
    pose: np.ndarray,
    z: np.ndarray,
    grid: Grid,
    i: int,
    key: int,
    most: int,
    order: np.ndarray,
    work: np.ndarray,
) -> int:
    """List in `order`, near to far, the first `most` bodies that pass the range, the blind spot and occlusion."""
    x, y, cos, sin, count = pose[i, 0], pose[i, 1], math.cos(pose[i, 2]), math.sin(pose[i, 2]), 0
    distance, ux, uy, uz, cone = work[0], work[1], work[2], work[3], work[4]
    first_column, last_column, first_row, last_row = cells_around(grid, x, y, min(eyes.range + FADE, 1e9))
    for row in range(first_row, last_row + 1):
        for slot in range(*slots_in_row(grid, row, first_column, last_column)):
            j = grid.body[slot]
            ahead, aside = rotated(grid.discs[slot, 0] - x, grid.discs[slot, 1] - y, cos, -sin)
            apart = math.sqrt(ahead * ahead + aside * aside + (z[j] - z[i]) ** 2)
            beyond = apart - eyes.range
            if (
                j == i
                or beyond > FADE
                or not grid.discs[slot, 2] > 0
                or (ahead < 0 and abs(aside) < eyes.blind_spot / 2)
            ):
                continue
            if beyond < -FADE or uniform(key, 0, j) * (1 + math.exp(STEEPNESS * beyond)) < 1:
                order[count], distance[count] = j, apart
                count += 1
    _sort(order, distance, count)
    seen = 0
    for k in range(count):
        j, scale = order[k], 1 / max(distance[k], 1e-12)
        dx, dy, dz, hidden = (pose[j, 0] - x) * scale, (pose[j, 1] - y) * scale, (z[j] - z[i]) * scale, False
        for nearer in range(np.uint64(seen if eyes.occlusion else 0)):
            hidden |= dx * ux[nearer] + dy * uy[nearer] + dz * uz[nearer] > cone[nearer]
        if not hidden and seen < most:
            order[seen], ux[seen], uy[seen], uz[seen] = j, dx, dy, dz
            cone[seen] = 1 / math.sqrt(1 + (eyes.occlusion * scale) ** 2)
            seen += 1
    return seen


@kernel
def see_neighbours(
    eyes: Eyes,
    pose: np.ndarray,
    z: np.ndarray,
    grid: Grid,
    groups: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill out (len(rows), slots, 5). `order` (n,) and `work` (5, n) are working space."""
    for index in range(len(rows)):
        i, key = rows[index], keys[index]
        seen, cos, sin = (
            _visible(eyes, pose, z, grid, i, key, out.shape[1], order, work),
            math.cos(pose[i, 2]),
            math.sin(pose[i, 2]),
        )
        for slot in range(out.shape[1]):
            row = out[index, slot]
            if slot >= seen:
                row[X], row[Y], row[Z], row[HEADING], row[GROUP] = 0, 0, 0, 0, -1
                continue
            j = order[slot]
            dx, dy, dz = pose[j, 0] - pose[i, 0], pose[j, 1] - pose[i, 1], z[j] - z[i]
            error = eyes.noise * math.sqrt(dx * dx + dy * dy + dz * dz)
            dx, dy = dx + error * (uniform(key, 1, j) - 0.5), dy + error * (uniform(key, 2, j) - 0.5)
            row[X], row[Y] = rotated(dx, dy, cos, -sin)
            row[Z], row[GROUP] = dz + error * (uniform(key, 3, j) - 0.5), groups[j, 0]
            row[HEADING] = wrapped(
                pose[j, 2] - pose[i, 2] + eyes.heading_noise * math.sqrt(12) * (uniform(key, 4, j) - 0.5)
            )


@kernel
def see_leds(
    eyes: Eyes,
    pose: np.ndarray,
    z: np.ndarray,
    grid: Grid,
    groups: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill out (len(rows), 6 * slots, 3) with shuffled unit vectors to LEDs and their reflections, and then zeros."""
    for index in range(len(rows)):
        i, key, count = rows[index], keys[index], 0
        seen = _visible(eyes, pose, z, grid, i, key, out.shape[1] // LEDS_PER_FISH, order, work)
        for place in range(out.shape[1]):
            out[index, place, X], out[index, place, Y], out[index, place, Z] = 0, 0, 0
        for light in range(seen * LEDS_PER_FISH):
            j, led, reflected = order[light // LEDS_PER_FISH], light % 3, light % LEDS_PER_FISH >= 3
            ahead, height = LED_SPACING * (led == 2), z[j] - LED_SPACING * (led == 1)
            if reflected and not SHALLOWEST_REFLECTION < eyes.surface - height < np.inf:
                continue
            dx, dy = (
                pose[j, 0] + ahead * math.cos(pose[j, 2]) - pose[i, 0],
                pose[j, 1] + ahead * math.sin(pose[j, 2]) - pose[i, 1],
            )
            dx, dy = rotated(dx, dy, math.cos(pose[i, 2]), -math.sin(pose[i, 2]))
            dz = (2 * eyes.surface - height if reflected else height) - z[i]
            length, place = (
                max(math.sqrt(dx * dx + dy * dy + dz * dz), 1e-12),
                int(uniform(key, 1, light) * (count + 1)),
            )
            for axis in range(3):
                out[index, count, axis] = out[index, place, axis]
            out[index, place, X], out[index, place, Y], out[index, place, Z] = dx / length, dy / length, dz / length
            count += 1
