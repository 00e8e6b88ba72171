"""Neighbours and rays for many copies of a world that share one map and one set of arrays.

Each copy is gathered in turn and handed to the kernels that serve a world on its own.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sim_node.core.model import Shapes
from sim_node.kernels.grid import Grid, fill_grid, find_pairs, new_grid
from sim_node.kernels.jit import helper, kernel
from sim_node.kernels.rays import Fan, Scratch, cast_fans
from sim_node.kernels.walls import Walls


class Gathered(NamedTuple):
    """Working space for one thread: the bodies of the world at hand."""

    pose: np.ndarray  # (bodies, 3) x, y, yaw in the map frame
    grid: Grid


def new_gathered(bodies: int) -> Gathered:
    return Gathered(np.empty((bodies, 3)), new_grid(bodies))


@helper
def _gather(rows: np.ndarray, world: int, pose: np.ndarray, radius: np.ndarray, gathered: Gathered) -> None:
    for body in range(rows.shape[1]):
        for axis in range(3):
            gathered.pose[body, axis] = pose[rows[world, body], axis]
    fill_grid(gathered.grid, gathered.pose, radius)


@kernel
def find_pairs_in_worlds(
    rows: np.ndarray, pose: np.ndarray, radius: np.ndarray, margin: float, gathered: Gathered, pairs_out: np.ndarray
) -> int:
    """`find_pairs` within each world. `rows` (worlds, bodies) index `pose`; radius (bodies,) is one world's."""
    found = 0
    for world in range(len(rows)):
        _gather(rows, world, pose, radius, gathered)
        first = min(found, len(pairs_out))
        found += find_pairs(gathered.grid, margin, pairs_out[first:])
        for pair in range(first, min(found, len(pairs_out))):
            for side in range(2):
                pairs_out[pair, side] = rows[world, pairs_out[pair, side]]
    return found


@kernel
def cast_fans_in_worlds(
    fan: Fan,
    mounts: np.ndarray,
    walls: Walls,
    shapes: Shapes,
    rows: np.ndarray,
    pose: np.ndarray,
    first_body: int,
    gathered: Gathered,
    scratch: Scratch,
    ranges_out: np.ndarray,
) -> None:
    """`cast_fans` within each world, into ranges_out (worlds, n, mounts, beams).

    `shapes` and `first_body` are those of one world on its own.
    """
    for world in range(len(rows)):
        _gather(rows, world, pose, shapes.radius, gathered)
        out, bodies = ranges_out[world], rows.shape[1]
        cast_fans(fan, mounts, walls, shapes, gathered.pose, gathered.grid, 0, bodies, first_body, scratch, out)
