"""Short ways to put things into viser's scene, under the frame that holds the map."""

from __future__ import annotations

from typing import Any

import numpy as np
import viser

from sim_node.frontends.viewer.scene import palette
from sim_node.frontends.viewer.scene.meshes import Mesh

# Nodes are numbered, never named after a user's things: a name is a path to viser.
ROOT = "/map"
NO_SHADOWS: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False}


def add_mesh(scene: viser.SceneApi, name: str, mesh: Mesh, color: palette.Color, **look: Any) -> viser.MeshHandle:
    return scene.add_mesh_simple(
        f"{ROOT}/{name}", mesh.vertices, mesh.faces, color=palette.mesh_color(color), **NO_SHADOWS, **look
    )


class Lines:
    """Segments that are equally wide on the screen at any distance.

    Without a `color` each segment has its own. The page fixes which it is when it first draws them.
    """

    def __init__(self, scene: viser.SceneApi, name: str, pixels: float, color: palette.Color | None = None) -> None:
        self._handle = scene.add_line_segments(
            f"{ROOT}/{name}",
            np.zeros((1, 2, 3)),
            palette.line_colors(color or np.zeros((1, 2, 3))),
            thickness=pixels,
            thickness_units="screen",
            visible=False,
        )
        self._colors = np.empty(0)

    def draw(self, segments: np.ndarray, colors: np.ndarray | None = None) -> None:
        """(n, 2, 3) m, and (n, 3) RGB unless they have one colour."""
        self._handle.visible = bool(len(segments))
        if len(segments):
            self._handle.points = segments
            if colors is not None and not np.array_equal(colors, self._colors):
                self._colors = colors
                self._handle.colors = np.repeat(palette.line_colors(colors)[:, None], 2, axis=1)


def dots(points: np.ndarray, length: float) -> np.ndarray:
    """(n, 3) as (n, 2, 3) segments too short to see. The page cannot draw one of no length at all."""
    return points[:, None] + np.array([[0, 0, 0], [length, 0, 0]], points.dtype)
