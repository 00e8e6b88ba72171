"""The starts and goals of a MovingAI `.scen` file."""

from __future__ import annotations

import re

import numpy as np

from sim_node.core.errors import InputError
from sim_node.maps.base import Occupancy

# A bucket and a map's name; its width and height, the start's and the goal's column and row; and a length.
_LINE = re.compile(r"\s*\d+\s+\S.*?" + r"\s+(\d{1,9})" * 6 + r"\s+[\d.,eE+-]+\s*")


def read_scen(text: str, name: str, grid: Occupancy) -> np.ndarray:
    """(n, 2, 2) each start and goal, as the middles of their cells in the map frame."""
    rows, shape = list[list[int]](), grid.cells.shape[::-1]
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or (not rows and line.split()[0] == "version"):
            continue
        if not (found := _LINE.fullmatch(line[:1000])):
            raise InputError(f"{name}:{number}: should be a bucket, a map, its size, a start, a goal and a length.")
        width, height, *cells = map(int, found.groups())
        if (width, height) != shape or max(cells[::2]) >= width or max(cells[1::2]) >= height:
            problem = f"is for a map of {width} x {height} cells" if (width, height) != shape else "lies off its map"
            raise InputError(
                f"{name}:{number}: {problem}, and the scenario's has {shape[0]} x {shape[1]}. Use its own .map."
            )
        rows.append(cells)
    if not rows:
        raise InputError(f"{name}: has no starts and goals. Name a MovingAI .scen file.")
    return grid.to_map(np.reshape(rows, (-1, 2)) * (1, -1) + (0.5, shape[1] - 0.5)).reshape(-1, 2, 2)
