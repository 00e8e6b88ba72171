"""Refuses outlines that would take minutes and gigabytes to merge, before shapely is asked to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike

from sim_node.core import limits
from sim_node.core.errors import KeyPath, SettingError

TOO_MANY_VERTICES = f"makes more than {limits.VERTICES:,} vertices. Simplify the outlines, or use an image."


def check_outlines(outlines: Sequence[ArrayLike], keys: KeyPath = ()) -> None:
    """Each outline is (k, 2) points and is taken as closed. k points in no order cross about k * k / 9 times."""
    rings = [np.asarray(outline, np.float64).reshape(-1, 2) for outline in outlines]
    count = sum(map(len, rings))
    if count > limits.VERTICES:
        raise SettingError(keys, TOO_MANY_VERTICES)
    if count * count <= 2 * limits.CROSSINGS:
        return
    starts = np.concatenate(rings)
    ends = np.concatenate([part for ring in rings for part in (ring[1:], ring[:1])])
    edges = shapely.linestrings(np.stack([starts, ends], axis=1))
    tree, batch = shapely.STRtree(edges), max(16, 2_000_000 // count)
    a, b = starts @ [1, 1j], ends @ [1, 1j]
    pairs = crossings = 0
    for first in range(0, count, batch):
        own, other = tree.query(edges[first : first + batch])
        later = other > own + first
        own, other = own[later] + first, other[later]
        pairs += len(own)
        crossings += int(
            (_parts(a[own], b[own], a[other], b[other]) & _parts(a[other], b[other], a[own], b[own])).sum()
        )
        if crossings > limits.CROSSINGS:
            problem = f"has edges that cross more than {limits.CROSSINGS:,} times."
            raise SettingError(keys, f"{problem} Put each outline's points in order, or merge the shapes.")
        if pairs > limits.EDGE_PAIRS:
            problem = f"has more than {limits.EDGE_PAIRS:,} pairs of edges whose bounding boxes overlap."
            raise SettingError(keys, f"{problem} Remove repeated shapes, or use an image.")


def _parts(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Whether the line through a and b has c on one side and d on the other. Points are complex numbers."""
    along = (b - a).conj()
    return (along * (c - a)).imag * (along * (d - a)).imag < 0
