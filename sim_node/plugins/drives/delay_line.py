"""Delays a signal by any time, and not only by whole steps."""

from __future__ import annotations

import math

import numpy as np

from sim_node.core.state import Array


def delay_line(longest: float, dt: float, width: int) -> Array:
    """The ring that `delay` needs for up to `longest` seconds."""
    return Array((math.floor(longest / dt) + 2, width))


def delay(ring: np.ndarray, tick: int, values: np.ndarray, ticks: float | np.ndarray) -> np.ndarray:
    """Put values (n, k) into the ring (n, slots, k), and return their mean over the step that lies `ticks` back."""
    slots, rows, whole = ring.shape[1], np.arange(len(ring)), np.floor(ticks).astype(np.int64)
    ring[:, tick % slots] = values
    later, earlier = ring[rows, (tick - whole) % slots], ring[rows, (tick - whole - 1) % slots]
    return later + (earlier - later) * np.reshape(ticks - whole, (-1, 1))
