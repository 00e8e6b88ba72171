"""Distances round walls, on a grid."""

from __future__ import annotations

import math

import numpy as np

from sim_node.engine.kernels.jit import kernel


@kernel
def sweep_distances(free: np.ndarray, distances: np.ndarray) -> None:
    """Spread the finite ones of `distances` (rows, columns), in cells, through the free cells, by fast sweeping."""
    rows, columns = free.shape
    sweep, unchanged = 0, 0
    while unchanged < 4:
        sweep, unchanged = sweep + 1, unchanged + 1
        for row_step in range(1, rows - 1):
            for column_step in range(1, columns - 1):
                row = row_step if sweep & 1 else rows - 1 - row_step
                column = column_step if sweep & 2 else columns - 1 - column_step
                if not free[row, column]:
                    continue
                across = min(distances[row, column - 1], distances[row, column + 1])
                along = min(distances[row - 1, column], distances[row + 1, column])
                best = min(across, along) + 1
                if abs(across - along) < 1:
                    best = (across + along + math.sqrt(2 - (across - along) ** 2)) / 2
                if best < distances[row, column] - 1e-3:
                    distances[row, column], unchanged = best, 0
