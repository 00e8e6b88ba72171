"""Short ways to put things into viser's scene, under the frame that holds the map."""

from __future__ import annotations

from typing import Any

import numpy as np
import viser
from numpy.typing import ArrayLike

from sim_node.viewer import palette
from sim_node.viewer.meshes import Mesh

# Nodes are numbered, never named after a user's things: a name is a path to viser.
ROOT = "/map"
NO_SHADOWS: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False}


def add_mesh(scene: viser.SceneApi, name: str, mesh: Mesh, color: palette.Color, **look: Any) -> viser.MeshHandle:
    return scene.add_mesh_simple(f"{ROOT}/{name}", *mesh, color=palette.mesh_color(color), **NO_SHADOWS, **look)


class Lines:
    """Segments that are equally wide on the screen at any distance. One without length is a dot."""

    def __init__(self, scene: viser.SceneApi, name: str, pixels: float) -> None:
        self._handle = scene.add_line_segments(
            f"{ROOT}/{name}",
            np.zeros((1, 2, 3)),
            (0, 0, 0),
            thickness=pixels,
            thickness_units="screen",
            visible=False,
        )
        self._colors = np.empty(0)

    def draw(self, segments: np.ndarray, colors: ArrayLike) -> None:
        """(n, 2, 3) m, and one colour or (n, 2, 3)."""
        self._handle.visible = bool(len(segments))
        if len(segments):
            self._handle.points = segments
            if not np.array_equal(colors, self._colors):
                self._colors = np.array(colors)
                self._handle.colors = palette.line_colors(colors)


def dots(points: np.ndarray, length: float) -> np.ndarray:
    """(n, 3) as (n, 2, 3) segments too short to see. The page cannot draw one of no length at all."""
    return points[:, None] + np.array([[0, 0, 0], [length, 0, 0]], points.dtype)
