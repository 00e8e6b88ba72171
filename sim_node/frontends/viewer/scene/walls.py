"""A map's wall segments as solid walls."""

from __future__ import annotations

import numpy as np

from sim_node.frontends.viewer.scene.meshes import Mesh, at_height, joined, quads, uprights
from sim_node.maps.prisms import filling


def wall_mesh(segments: np.ndarray, low: float, high: float) -> Mesh:
    """From (m, 4) closed outlines with free space on their left."""
    return joined(uprights(segments.reshape(-1, 2, 2)[:, ::-1], low, high), quads(at_height(filling(segments), high)))


def thin_walls(segments: np.ndarray) -> np.ndarray:
    """(n, 2, 2) the walls without thickness, which are given once for each face."""
    known = {tuple(segment) for segment in segments.tolist()}
    return np.array([each for each in known if each[:2] < each[2:] and each[2:] + each[:2] in known]).reshape(-1, 2, 2)
