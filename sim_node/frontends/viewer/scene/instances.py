"""Draws one group's members, as instances of its look."""

from __future__ import annotations

import numpy as np
import viser

from sim_node.core.model import OBJECT
from sim_node.frontends.viewer.frame import Frame
from sim_node.frontends.viewer.scene import palette
from sim_node.frontends.viewer.scene.appearance import MAX_DETAILED, Appearance, Part, around_model
from sim_node.frontends.viewer.scene.nodes import NO_SHADOWS, ROOT, Lines, dots

# A body whose radius is under this share of the map also gets a dot, which is never less than DOT_PIXELS wide.
TINY, DOT_PIXELS, CROWDED_DOT_PIXELS = 1 / 400, 5.0, 3.0
# Not zero, which cannot be inverted.
VANISHED = 1e-6


class GroupInstances:
    def __init__(self, scene: viser.SceneApi, name: str, look: Appearance, glbs: list[bytes], frame: Frame) -> None:
        self.look = look
        self._folder = scene.add_frame(f"{ROOT}/{name}", False)
        self._colors = np.empty(0)
        path, (wxyzs, positions) = f"{ROOT}/{name}", self._placed(frame)
        self._parts: list[tuple[Part | None, viser.BatchedMeshHandle | viser.BatchedGlbHandle]] = []
        for number, glb in enumerate(glbs):
            model = scene.add_batched_glb(f"{path}/model {number}", glb, wxyzs, positions, lod="off", **NO_SHADOWS)
            self._parts.append((None, model))
        for number, part in enumerate(around_model(look) if glbs else look.parts):
            color = palette.instance_colors(part.color or look.group.body.color)
            instances = scene.add_batched_meshes_simple(
                f"{path}/{number}", *part.mesh, wxyzs, positions, batched_colors=color, lod="off", **NO_SHADOWS
            )
            self._parts.append((part, instances))
        # What a user takes hold of.
        self.grips = [instances for _, instances in self._parts[: len(glbs) or 1]]
        is_tiny = look.group.body.radius < TINY * frame.setting.extent
        pixels = DOT_PIXELS if look.group.count <= MAX_DETAILED else CROWDED_DOT_PIXELS
        self._dots = Lines(scene, f"{name}/dots", pixels) if is_tiny else None

    def _placed(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """(n, 4) quaternions and (n, 3) positions."""
        half_turn = frame.yaw[self.look.group.rows].astype(np.float32) / 2
        wxyzs = np.zeros((len(half_turn), 4), np.float32)
        wxyzs[:, 0], wxyzs[:, 3] = np.cos(half_turn), np.sin(half_turn)
        return wxyzs, frame.position[self.look.group.rows].astype(np.float32)

    def draw(self, frame: Frame) -> None:
        wxyzs, positions = self._placed(frame)
        colors, shown = frame.color[self.look.group.rows], frame.shown[self.look.group.rows]
        if self.look.group.kind == OBJECT:
            colors = palette.against_floor(colors)
        scales = None if shown.all() else np.where(shown, 1, VANISHED).astype(np.float32)
        is_recolored, self._colors = not np.array_equal(colors, self._colors), colors
        for part, instances in self._parts:
            instances.batched_wxyzs = wxyzs
            instances.batched_positions = positions * (1, 1, 0) if part and part.on_floor else positions
            instances.batched_scales = scales
            if is_recolored and isinstance(instances, viser.BatchedMeshHandle) and part and not part.color:
                instances.batched_colors = palette.instance_colors(colors)
        if self._dots:
            rows = slice(None) if scales is None else shown
            middles = positions[rows] + np.array([0, 0, self.look.middle], np.float32)
            self._dots.draw(dots(middles, self.look.group.body.radius / 10), colors[rows])

    def remove(self) -> None:
        self._folder.remove()
