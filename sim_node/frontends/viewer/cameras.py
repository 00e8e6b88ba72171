"""Steers the cameras of the open tabs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import viser

from sim_node.frontends.viewer import views
from sim_node.frontends.viewer.frame import Frame
from sim_node.frontends.viewer.scene import SceneDrawing
from sim_node.frontends.viewer.static_scene import StaticScene

# How much of the world a following camera shows, from top to bottom, in radii of the body.
FOLLOWING_SPAN = 40


class Fit(NamedTuple):
    """How a tab's camera was last made to show the whole map."""

    slanted: bool | None
    aspect: float
    position: np.ndarray  # (3,) m, in the scene


def _aspect(tab: viser.ClientHandle) -> float:
    return max(tab.camera.image_width, 1) / max(tab.camera.image_height, 1)


class Cameras:
    """To follow a body the world moves and the cameras stay, so it never lags, and the user can still orbit."""

    def __init__(self, server: viser.ViserServer, stage: SceneDrawing) -> None:
        self._server, self._stage = server, stage
        self.is_held = False  # true during a drag, when a moving world would run away under the pointer
        self._followed: str | None = None
        self._bounds: tuple[float, ...] = ()
        self._fits: dict[int, Fit] = {}  # by tab

    def show_all(self, tab: viser.ClientHandle, setting: StaticScene, slanted: bool | None = None) -> None:
        aspect = _aspect(tab)
        view = views.whole_map(setting, views.usual_side(setting, slanted), aspect)
        tab.camera.near, tab.camera.far = views.depth_range(setting)
        self._move(tab, view.position - self._stage.origin, view.look_at - self._stage.origin)
        self._fits[tab.client_id] = Fit(slanted, aspect, view.position - self._stage.origin)

    def update(self, frame: Frame, follow: bool) -> None:
        tabs, setting = self._server.get_clients(), frame.setting
        if setting.map.bounds != self._bounds:
            self._bounds, self._fits = setting.map.bounds, {}
            self._stage.aim_first_camera(setting)
        selected = frame.selected if follow else None
        is_new = selected is not None and selected.name != self._followed
        if selected and not self.is_held:
            self._stage.origin = frame.position[selected.row]
        self._followed = selected.name if selected else None
        for number, tab in tabs.items():
            fit = self._fits.get(number)
            if fit is None:
                self.show_all(tab, setting)
            elif fit.aspect != _aspect(tab) and not selected and self._is_untouched(tab, fit, setting):
                self.show_all(tab, setting, fit.slanted)
            if selected and (is_new or fit is None):
                self._close_in(tab, selected.group.body.radius)
        self._fits = {number: self._fits[number] for number in tabs}

    def _is_untouched(self, tab: viser.ClientHandle, fit: Fit, setting: StaticScene) -> bool:
        """Until its user moves it, a camera keeps up with the size of its window."""
        # A new tab may report its first place once more after we have moved it.
        places = (fit.position, self._server.initial_camera.position)
        return any(np.allclose(tab.camera.position, place, atol=setting.extent / 100) for place in places)

    def _close_in(self, tab: viser.ClientHandle, radius: float) -> None:
        back = tab.camera.position - tab.camera.look_at
        wanted = FOLLOWING_SPAN * radius / (2 * np.tan(views.FIELD_OF_VIEW / 2))
        self._move(tab, back * min(1, wanted / np.linalg.norm(back)), np.zeros(3))

    def _move(self, tab: viser.ClientHandle, position: np.ndarray, look_at: np.ndarray) -> None:
        with tab.atomic():
            tab.camera.position = position
            tab.camera.look_at = look_at
