"""Traces a grid of rays through a list of surfaces, eight columns at a time. Cameras and 3D lidars both use it.

A ray's direction, in the sensor's level frame, is the sum of its row's and its column's. It need not be a unit vector,
and `t` counts lengths of it. Every test is exact, and the order of the surfaces plays no part.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sim_node.engine.kernels import surfaces
from sim_node.engine.kernels.gaps import rotated
from sim_node.engine.kernels.jit import helper, inlined, kernel
from sim_node.engine.kernels.surfaces import (
    ANGLE,
    AX,
    AY,
    BOTTOM,
    BX,
    BY,
    CAP,
    COLOR,
    EXTRA,
    FLOOR_WALL,
    HALF_ANGLE,
    HIGH_SLOPE,
    IS_FLOOR,
    IS_NOTHING,
    IS_WALL,
    KIND,
    LOW_SLOPE,
    OWNER,
    PICTURE,
    ROUND,
    TOP,
    Eye,
    Figures,
    Scenery,
    Surfaces,
)
from sim_node.engine.kernels.vectors import (
    LANES,
    Vector,
    bits,
    floor,
    load,
    lowest_bit,
    maximum,
    minimum,
    sqrt,
    store,
    store_rgb,
    where,
)
from sim_node.engine.kernels.visibility import VisibleSets, set_at
from sim_node.engine.kernels.walls import Walls

DISTANCES, OWNERS, COLORS = range(3)
# The light comes from above and from this side, in the map frame.
LIGHT_X, LIGHT_Y = -0.8, -0.6
# Walls have a darker foot of this many metres, and the plain floor has tiles of this many, so that both show depth.
SKIRTING, TILE = 0.06, 0.5
GREY = 1 + 256 + 65536
# A picture lies this share of its distance in front of what it is on.
PICTURE_LIFT = 1e-4


class RayGrid(NamedTuple):
    columns: np.ndarray  # (2, strips * LANES) x and y
    rows: np.ndarray  # (h, 5) x and z; metres read for t = 1; the least and greatest slope of its rays
    strips: np.ndarray  # (strips, 2) the angle of each one's middle, and half of its width
    far: float  # the greatest reading, in m
    reach: float  # m, measured level, that no ray exceeds
    half_angle: float  # rad from ahead that no ray exceeds
    is_upright: bool  # whether each column's rays lie in one upright plane


class Paint(NamedTuple):
    """What only colour images need. Colours are red + 256 green + 65536 blue, and -1 is clear."""

    floor: np.ndarray  # (rows, columns) int32 over the map's bounds, lowest row first; empty if the floor is plain
    floor_frame: tuple[float, float, float, float]  # lowest x and y, and columns and rows per metre
    pictures: np.ndarray  # (p, side, side) int32, top row first


class Strip(NamedTuple):
    """Working space for the eight columns at hand."""

    t: np.ndarray  # (h * LANES,)
    value: np.ndarray  # (h * LANES,) a colour, or else what was met
    lanes: np.ndarray  # (2 * LANES,)


@inlined
def _shaded(color: float, shade: Vector) -> Vector:
    red, green, blue = int(color) & 255, int(color) >> 8 & 255, int(color) >> 16
    return floor(shade * red) + 256.0 * floor(shade * green) + 65536.0 * floor(shade * blue)


@inlined
def _light(eye: Eye, x: Vector, y: Vector, z: Vector) -> Vector:
    """The share of its colour that a surface shows, from its unit normal in the level frame."""
    light_x, light_y = rotated(LIGHT_X, LIGHT_Y, eye.cos, -eye.sin)
    return minimum(0.8 + 0.17 * (x * light_x + y * light_y) + 0.2 * z, 1.0)


@inlined
def _wall_shade(eye: Eye, along_x: Vector, along_y: Vector, t: Vector) -> Vector:
    """Further walls are darker, or a corner in front of a parallel wall would not show."""
    per_length = 1.0 / sqrt(along_x * along_x + along_y * along_y)
    return _light(eye, 0.0 - along_y * per_length, along_x * per_length, 0.0 * t) * (0.7 + 1.5 / (5.0 + t))


@inlined
def _keep(strip: Strip, row: int, hit: Vector, t: Vector, value: Vector) -> None:
    nearest, known = load(strip.t, row * LANES), load(strip.value, row * LANES)
    wins = hit & ((t < nearest) | ((t <= nearest) & (value > known)))
    store(strip.t, row * LANES, where(wins, t, nearest))
    store(strip.value, row * LANES, where(wins, value, known))


@inlined
def _cross_face(surface: np.ndarray, dx: Vector, dy: Vector) -> tuple[Vector, Vector, Vector]:
    """Whether rays cross a face as seen from above, at what t, and at what share of the way from A to B."""
    ax, ay, bx, by = surface[AX], surface[AY], surface[BX], surface[BY]
    past_a, short_of_b = ax * dy - ay * dx, by * dx - bx * dy
    per_sum = 1.0 / maximum(past_a + short_of_b, 1e-300)
    return minimum(past_a, short_of_b) >= 0.0, (ax * by - ay * bx) * per_sum, past_a * per_sum


@inlined
def _is_in_row(grid: RayGrid, surface: np.ndarray, row: int) -> bool:
    return grid.rows[row, 3] <= surface[HIGH_SLOPE] and grid.rows[row, 4] >= surface[LOW_SLOPE]


@inlined
def _is_in_strip(grid: RayGrid, surface: np.ndarray, strip: int) -> bool:
    apart = surface[ANGLE] - grid.strips[strip, 0]
    return abs(apart - math.tau * np.floor(apart / math.tau + 0.5)) <= surface[HALF_ANGLE] + grid.strips[strip, 1]


@helper
def _draw_face(grid: RayGrid, index: int, strip: Strip, eye: Eye, surface: np.ndarray, paint: Paint, mode: int) -> None:
    x, dy = load(grid.columns, index * LANES), load(grid.columns, grid.columns.shape[1] + index * LANES)
    along_x, along_y, side = (
        0.0 * x + (surface[BX] - surface[AX]),
        0.0 * x + (surface[BY] - surface[AY]),
        paint.pictures.shape[1],
    )
    shade = _wall_shade(eye, along_x, along_y, 0.0 * x)
    for row in range(len(grid.rows)):
        if not _is_in_row(grid, surface, row):
            continue
        hit, t, share = _cross_face(surface, x + grid.rows[row, 0], dy)
        z = t * grid.rows[row, 1]
        hit, value = hit & (z >= surface[BOTTOM]) & (z <= surface[TOP]), 0.0 * x + surface[OWNER]
        if not bits(hit & (t * (1 - PICTURE_LIFT) <= load(strip.t, row * LANES))):
            continue
        if surface[KIND] == PICTURE:
            store(strip.lanes, 0, minimum((surface[TOP] - z) * (side / (surface[TOP] - surface[BOTTOM])), side - 1.0))
            store(strip.lanes, LANES, minimum((1.0 - share) * side, side - 1.0))
            lanes = bits(hit)
            while lanes:
                k, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                strip.lanes[k] = paint.pictures[int(surface[COLOR]), int(strip.lanes[k]), int(strip.lanes[LANES + k])]
            t, value = t * (1 - PICTURE_LIFT), load(strip.lanes, 0)
        elif mode == COLORS and surface[OWNER] == IS_WALL:
            value = _shaded(surface[COLOR], shade * (0.7 + 1.5 / (5.0 + t)) * where(z + eye.z < SKIRTING, 0.6, 1.0))
        elif mode == COLORS:
            value = _shaded(surface[COLOR], shade)
        _keep(strip, row, hit, t, value)


@helper
def _draw_cap(grid: RayGrid, index: int, strip: Strip, surface: np.ndarray, corners: np.ndarray, mode: int) -> None:
    x, dy = load(grid.columns, index * LANES), load(grid.columns, grid.columns.shape[1] + index * LANES)
    first, count = int(surface[BX]), int(surface[BY])
    value = (
        _shaded(surface[COLOR], 0.0 * x + (1.0 if surface[TOP] < 0 else 0.5))
        if mode == COLORS
        else 0.0 * x + surface[OWNER]
    )
    for row in range(len(grid.rows)):
        if not (surface[TOP] * grid.rows[row, 1] > 0 and _is_in_row(grid, surface, row)):
            continue
        t = surface[TOP] / grid.rows[row, 1]
        px, py = (x + grid.rows[row, 0]) * t, dy * t
        aside_x, aside_y = px - surface[AX], py - surface[AY]
        hit = aside_x * aside_x + aside_y * aside_y <= surface[EXTRA] ** 2 * (2 if count else 1)
        for k in range(count):
            a, b = corners[first + k], corners[first + (k + 1) % count]
            hit = hit & ((b[0] - a[0]) * (py - a[1]) - (b[1] - a[1]) * (px - a[0]) >= -1e-12)
        _keep(strip, row, hit, 0.0 * x + t, value)


@helper
def _draw_round(grid: RayGrid, index: int, strip: Strip, eye: Eye, surface: np.ndarray, mode: int) -> None:
    x, dy = load(grid.columns, index * LANES), load(grid.columns, grid.columns.shape[1] + index * LANES)
    cx, cy, constant, slope, curve = surface[AX], surface[AY], surface[BX], surface[BY], surface[EXTRA]
    for row in range(len(grid.rows)):
        if not _is_in_row(grid, surface, row):
            continue
        dx, dz = x + grid.rows[row, 0], grid.rows[row, 1]
        a, half_b, c = (
            dx * dx + dy * dy - curve * dz * dz,
            dx * cx + dy * cy + slope * dz / 2,
            cx * cx + cy * cy - constant,
        )
        discriminant = half_b * half_b - a * c
        if not bits(discriminant >= 0.0):
            continue
        # The root at which the ray goes in, in the form that also holds where `a` is 0.
        t = c / (half_b + sqrt(maximum(discriminant, 0.0)))
        z, value = t * dz, 0.0 * x + surface[OWNER]
        hit = (discriminant >= 0.0) & (t > 0.0) & (z >= surface[BOTTOM]) & (z <= surface[TOP])
        if mode == COLORS:
            nx, ny, nz = t * dx - cx, t * dy - cy, -slope / 2 - curve * z
            per_length = 1.0 / sqrt(nx * nx + ny * ny + nz * nz + 1e-300)
            value = _shaded(surface[COLOR], _light(eye, nx * per_length, ny * per_length, nz * per_length))
        _keep(strip, row, hit, t, value)


@inlined
def _draw_room(grid: RayGrid, index: int, strip: Strip, eye: Eye, found: Surfaces, look: np.ndarray, mode: int) -> None:
    """The floor; and if the columns are upright, the map's own walls, of which each column then meets only one."""
    dx = load(grid.columns, index * LANES) + grid.rows[0, 0]
    dy = load(grid.columns, grid.columns.shape[1] + index * LANES)
    nearest, along_x, along_y = 0.0 * dx + np.inf, 0.0 * dx + 1.0, 0.0 * dx
    for k in range(np.uint64(found.used[0] if grid.is_upright else 0)):
        surface = found.rows[k]
        if surface[KIND] == FLOOR_WALL and _is_in_strip(grid, surface, index):
            hit, t, _ = _cross_face(surface, dx, dy)
            x, y = surface[BX] - surface[AX], surface[BY] - surface[AY]
            wins = hit & ((t < nearest) | ((t <= nearest) & (x + 0.1 * y > along_x + 0.1 * along_y)))
            nearest, along_x, along_y = where(wins, t, nearest), where(wins, x, along_x), where(wins, y, along_y)
    wall = foot = 0.0 * dx + IS_WALL
    if mode == COLORS:
        shade = _wall_shade(eye, along_x, along_y, minimum(nearest, 1e9))
        wall, foot = _shaded(look[2], shade), _shaded(look[2], 0.6 * shade)
    for row in range(np.uint64(len(grid.rows))):
        dz, far = grid.rows[row, 1], grid.far / grid.rows[row, 2]
        to_floor = -eye.z / dz if dz < 0 else np.inf
        t, z = min(to_floor, far), nearest * dz + eye.z
        hit, rest = (
            (nearest <= t) & (z <= look[1]),
            IS_FLOOR if to_floor <= far or (mode == COLORS and dz < 0) else IS_NOTHING,
        )
        store(strip.t, row * LANES, where(hit, nearest, t))
        store(strip.value, row * LANES, where(hit, where(z < SKIRTING, foot, wall), rest))


@inlined
def _floor_colors(strip: Strip, paint: Paint, eye: Eye, dx: Vector, dy: Vector, t: float) -> Vector:
    x, y = eye.x + t * (eye.cos * dx - eye.sin * dy), eye.y + t * (eye.sin * dx + eye.cos * dy)
    tiles = 0.5 * (floor(x * (1 / TILE)) + floor(y * (1 / TILE)))
    # The tiles fade with distance, where they would only flicker.
    plain = where(tiles > floor(tiles), GREY * (196 - np.floor(22 / (1 + 0.05 * t * t))), GREY * 196)
    rows, columns = paint.floor.shape
    if not rows:
        return plain
    x0, y0, per_x, per_y = paint.floor_frame
    column, row = (
        minimum(maximum((x - x0) * per_x, 0.0), columns - 1.0),
        minimum(maximum((y - y0) * per_y, 0.0), rows - 1.0),
    )
    store(strip.lanes, 0, floor(row) * columns + column)
    for k in range(LANES):
        strip.lanes[k] = paint.floor.flat[np.uint64(int(strip.lanes[k]))]
    painted = load(strip.lanes, 0)
    return where(painted < 0.0, plain, painted)


@inlined
def _write_colors(
    grid: RayGrid, index: int, strip: Strip, eye: Eye, paint: Paint, pixels: np.ndarray, first: int
) -> None:
    width = grid.columns.shape[1]
    x, dy = load(grid.columns, index * LANES), load(grid.columns, width + index * LANES)
    for row in range(len(grid.rows)):
        value, dz = load(strip.value, row * LANES), grid.rows[np.uint64(row), 1]
        if bits(value < 0.0) and dz < 0:
            dx = x + grid.rows[np.uint64(row), 0]
            value = where(value < 0.0, _floor_colors(strip, paint, eye, dx, dy, min(-eye.z / dz, 1e6)), value)
        elif bits(value < 0.0):
            up = min(dz, 1.0)
            value = where(value < 0.0, int(226 - 70 * up) + 256 * int(234 - 45 * up) + 65536 * 244, value)
        store_rgb(pixels, 3 * (first + row * width + index * LANES), value)


@kernel
def trace(
    grid: RayGrid,
    mount: tuple[float, float, float, float],
    scenery: Scenery,
    walls: Walls,
    sets: VisibleSets,
    figures: Figures,
    paint: Paint,
    found: Surfaces,
    strip: Strip,
    world_rows: np.ndarray,
    sensing: np.ndarray,
    mode: int,
    numbers_out: np.ndarray,
    pixels_out: np.ndarray,
) -> None:
    """Fill numbers_out (frames, h, strips * LANES) float32, or for COLORS pixels_out (frames, h, strips * LANES, 3).

    `sensing` (k, 3) has a body's row, its world's place in world_rows (worlds, bodies), and the frame to fill.
    `mount` is x, y and yaw on that body, and metres above its bottom. A distance is inf where a ray meets nothing.
    """
    states, width, is_narrow = figures.states, grid.columns.shape[1], grid.half_angle < math.pi / 2
    sides = (math.cos(grid.half_angle), math.sin(grid.half_angle)) if is_narrow else (0.0, 0.0)
    for k in range(len(sensing)):
        own, first, yaw = sensing[k, 0], sensing[k, 2] * len(grid.rows) * width, states[sensing[k, 0], 2]
        x, y = rotated(mount[0], mount[1], math.cos(yaw), math.sin(yaw))
        x, y, z, yaw = x + states[own, 0], y + states[own, 1], states[own, 3] + mount[3], yaw + mount[2]
        eye = Eye(x, y, z, math.cos(yaw), math.sin(yaw), grid.reach, sides[0], sides[1])
        found.used[0] = found.used[1] = 0
        start = set_at(sets, walls, x, y, grid.reach) if scenery.is_flat else 0
        kind = FLOOR_WALL if scenery.is_flat and grid.is_upright else surfaces.WALL
        surfaces.list_scenery(found, eye, scenery, sets.listed, start, kind)
        others = found.used[0] if kind == FLOOR_WALL else 0
        surfaces.list_bodies(found, eye, figures, world_rows[sensing[k, 1]], own)
        if mode == COLORS:
            surfaces.list_pictures(found, eye, figures, own)
        for index in range(len(grid.strips)):
            _draw_room(grid, index, strip, eye, found, scenery.face_looks[0], mode)
            for other in range(others, found.used[0]):
                surface = found.rows[other]
                if not _is_in_strip(grid, surface, index):
                    continue
                if surface[KIND] == ROUND:
                    _draw_round(grid, index, strip, eye, surface, mode)
                elif surface[KIND] == CAP:
                    _draw_cap(grid, index, strip, surface, found.corners, mode)
                else:
                    _draw_face(grid, index, strip, eye, surface, paint, mode)
            if mode == COLORS:
                _write_colors(grid, index, strip, eye, paint, pixels_out, first)
                continue
            for row in range(len(grid.rows)):
                value = load(strip.value, row * LANES)
                if mode == DISTANCES:
                    value = where(value > IS_NOTHING, load(strip.t, row * LANES) * grid.rows[np.uint64(row), 2], np.inf)
                store(numbers_out, first + row * width + index * LANES, value)
