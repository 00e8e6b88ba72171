"""The 3D scene, which shows whatever frame it is given."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import viser

from sim_node.frontends.viewer.frame import Frame
from sim_node.frontends.viewer.scene import palette, views
from sim_node.frontends.viewer.scene.appearance import Appearance
from sim_node.frontends.viewer.scene.focus import Focus
from sim_node.frontends.viewer.scene.instances import GroupInstances
from sim_node.frontends.viewer.scene.models import Models
from sim_node.frontends.viewer.scene.nodes import ROOT
from sim_node.frontends.viewer.scene.overlay import Overlay
from sim_node.frontends.viewer.scene.static_drawing import StaticDrawing
from sim_node.frontends.viewer.scene.static_scene import StaticScene

# Width over height of the picture, until a tab says otherwise.
USUAL_ASPECT = 1.4


class SceneDrawing:
    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        self.on_figures: Callable[[GroupInstances], None] = lambda figures: None
        self.frame: Frame | None = None
        palette.add_lights(server.scene)
        self._root = server.scene.add_frame(ROOT, False)
        self.scenery, self.overlay = StaticDrawing(server.scene), Overlay(server.scene)
        self._models = Models()
        self._looks: tuple[Appearance, ...] = ()
        self._figures: list[GroupInstances] = []

    @property
    def origin(self) -> np.ndarray:
        """(3,) m, map frame: the point that lies at the scene's origin."""
        return -np.array(self._root.position)

    @origin.setter
    def origin(self, point: np.ndarray) -> None:
        self._root.position = -point

    def aim_first_camera(self, setting: StaticScene, focus: Focus | None = None) -> None:
        """For tabs that have yet to open."""
        camera, side = self._server.initial_camera, views.usual_side(setting)
        view = views.close_up(focus, setting, USUAL_ASPECT) if focus else views.whole_map(setting, side, USUAL_ASPECT)
        camera.position, camera.look_at = view.position - self.origin, view.look_at - self.origin
        camera.fov, (camera.near, camera.far) = views.FIELD_OF_VIEW, views.depth_range(setting)

    def draw(self, frame: Frame) -> None:
        self.scenery.draw(frame.setting)
        if frame.appearances is not self._looks:
            self._cast(frame)
        for figures in self._figures:
            figures.draw(frame)
        self.overlay.draw(frame)
        self.frame = frame

    def _cast(self, frame: Frame) -> None:
        for figures in self._figures:
            figures.remove()
        self._looks, self._figures = frame.appearances, []
        for number, look in enumerate(frame.appearances):
            glbs = self._models.glbs(frame.scenario, look.group)
            self._figures.append(GroupInstances(self._server.scene, f"group {number}", look, glbs, frame))
            self.on_figures(self._figures[-1])
