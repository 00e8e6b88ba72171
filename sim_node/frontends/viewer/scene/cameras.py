"""Steers the cameras of the open tabs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import viser

from sim_node.frontends.viewer.frame import Frame
from sim_node.frontends.viewer.scene import views
from sim_node.frontends.viewer.scene.focus import Focus
from sim_node.frontends.viewer.scene.stage import SceneDrawing
from sim_node.frontends.viewer.scene.static_scene import StaticScene

# How much of the world a following camera shows, from top to bottom, in radii of the body.
FOLLOWING_SPAN = 40
# A camera on a group leaves it this much room to grow, and closes in once it has shrunk to this share of the picture.
ROOM, SHRUNK = 1.3, 0.45


class Framing(NamedTuple):
    """How a tab's camera was last made to show the whole map, or the focus."""

    slanted: bool | None
    aspect: float
    position: np.ndarray  # (3,) m, in the scene
    radius: float | None = None  # m that it shows round the focus


def _aspect(tab: viser.ClientHandle) -> float:
    return max(tab.camera.image_width, 1) / max(tab.camera.image_height, 1)


class Cameras:
    """To follow a body the world moves and the cameras stay, so it never lags, and the user can still orbit."""

    def __init__(self, server: viser.ViserServer, stage: SceneDrawing) -> None:
        self._server, self._stage = server, stage
        self.is_held = False  # true during a drag, when a moving world would run away under the pointer
        self.is_focused = True  # whether the cameras stay with the frame's focus, if it has one
        self._followed: str | None = None
        self._bounds: tuple[float, ...] = ()
        self._fits: dict[int, Framing] = {}  # by tab

    def show_all(self, tab: viser.ClientHandle, setting: StaticScene, slanted: bool | None = None) -> None:
        self.is_focused, aspect = False, _aspect(tab)
        view = views.whole_map(setting, views.usual_side(setting, slanted), aspect)
        tab.camera.near, tab.camera.far = views.depth_range(setting)
        self._move(tab, view.position - self._stage.origin, view.look_at - self._stage.origin)
        self._fits[tab.client_id] = Framing(slanted, aspect, view.position - self._stage.origin)

    def show_focus(self, tab: viser.ClientHandle, setting: StaticScene, focus: Focus) -> None:
        self.is_focused, self._stage.origin, aspect = True, focus.centre, _aspect(tab)
        radius = ROOM * focus.radius
        view = views.close_up(Focus(np.zeros(3), radius), setting, aspect)
        tab.camera.near, tab.camera.far = views.depth_range(setting)
        self._move(tab, view.position, view.look_at)
        self._fits[tab.client_id] = Framing(None, aspect, view.position, radius)

    def begin(self, frame: Frame) -> None:
        """Open anew on a map."""
        self._bounds, self._fits, self.is_focused = frame.setting.map.bounds, {}, True
        if frame.focus:
            self._stage.origin = frame.focus.centre
        self._stage.aim_first_camera(
            frame.setting, frame.focus and frame.focus._replace(radius=ROOM * frame.focus.radius)
        )

    def update(self, frame: Frame, follow: bool) -> None:
        tabs, setting = self._server.get_clients(), frame.setting
        if setting.map.bounds != self._bounds:
            self.begin(frame)
        selected = frame.selected if follow else None
        self.is_focused &= selected is None
        focus = frame.focus if self.is_focused else None
        if focus and not self.is_held:
            self._stage.origin = focus.centre
        is_new = selected is not None and selected.name != self._followed
        if selected and not self.is_held:
            self._stage.origin = frame.position[selected.row]
        self._followed = selected.name if selected else None
        for number, tab in tabs.items():
            fit = self._fits.get(number)
            if focus:
                if fit is None or (self._needs_refit(tab, fit, focus) and self._is_untouched(tab, fit, setting)):
                    self.show_focus(tab, setting, focus)
            elif fit is None:
                self.show_all(tab, setting)
            elif fit.aspect != _aspect(tab) and not selected and self._is_untouched(tab, fit, setting):
                self.show_all(tab, setting, fit.slanted)
            if selected and (is_new or fit is None):
                self._close_in(tab, selected.group.body.radius)
        self._fits = {number: self._fits[number] for number in tabs}

    def _needs_refit(self, tab: viser.ClientHandle, fit: Framing, focus: Focus) -> bool:
        if fit.radius is None or self.is_held:
            return False
        return fit.aspect != _aspect(tab) or not SHRUNK * fit.radius <= focus.radius <= fit.radius

    def _is_untouched(self, tab: viser.ClientHandle, fit: Framing, setting: StaticScene) -> bool:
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
