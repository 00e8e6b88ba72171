"""Drives the selected robot from sliders and keys, whatever its drive."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import viser

from sim_node.core.model import ROBOT
from sim_node.frontends.viewer.frame import Frame
from sim_node.frontends.viewer.input.gripping import GRIP_KEY
from sim_node.frontends.viewer.page import Page
from sim_node.frontends.viewer.panel import tables
from sim_node.frontends.viewer.panel.controls import set_value
from sim_node.plugins.drives.base import Drive
from sim_node.simulation.api import Simulation
from sim_node.simulation.groups import Group
from sim_node.simulation.view import FleetView

# A twist's columns, with the keys that raise and lower each.
AXES = (("Forward", "I", "K"), ("Sideways", "U", "O"), ("Turn left", "J", "L"), ("Climb", "Y", "H"))
USES = ("for speed", "to go sideways", "to turn", "to climb")
STOP_KEY = "M"
NUDGE = 0.2
# Simulated seconds for which a command holds, so that none outlives the viewer, or stays on in a snapshot.
HOLD = 0.25


def full_twist(drive: type[Drive], params: Any) -> np.ndarray:
    """(4,) the largest vx, vy, yaw rate and climb that a drive takes, each alone; 0 for what it cannot do."""
    sizes, limits, full = np.geomspace(1e-3, 1e3, 1400), np.array(drive.limits(params)), np.zeros(4)
    for axis in range(4):
        twists = np.zeros((1 + len(sizes), 4))
        if axis and not drive.turns_on_spot:
            twists[:, 0] = full[0] / 3
        twists[1:, axis] = sizes
        try:
            commands = drive.from_twist(params, twists)
        except NotImplementedError:
            break
        if not np.allclose(commands, commands[0]):
            at_limit = (np.abs(commands[1:]) >= limits * (1 - 1e-9)).any(axis=1)
            full[axis] = sizes[at_limit.argmax()] if at_limit.any() else 1.0
    return full


def _member(name: str, simulation: Simulation) -> tuple[Group, FleetView, list[int]] | None:
    """None for a robot that has gone."""
    view = simulation.view
    if view.model.has(name):
        group, index = view.model.find(name)
        if group.name in view.fleets:
            return simulation.groups[group.name], view.fleets[group.name], [index]
    return None


class Driving:
    def __init__(self, page: Page) -> None:
        self._page, gui = page, page.gui
        self._wish: tuple[str, np.ndarray] | None = None  # a robot, and its (4,) twist
        self._commanded: str | None = None
        self._candidate: str | None = None
        self._full = np.zeros(4)
        with page.selection_folder:
            self._switch = gui.add_checkbox("Drive", False, visible=False)
            self._keys = gui.add_html("")
            self._sliders = [gui.add_slider(name, -1.0, 1.0, 0.05, 0.0, visible=False) for name, *_ in AXES]
        self._switch.on_update(page.handler(self._send))
        for slider in self._sliders:
            slider.on_update(page.handler(self._send))
        for axis, (name, *keys) in enumerate(AXES):
            for key, word, nudge in zip(keys, ("more", "less"), (NUDGE, -NUDGE)):
                page.add_hotkey(f"Drive: {name.lower()}, {word}", key, functools.partial(self._nudge, axis, nudge))
        page.add_hotkey("Drive: stop", STOP_KEY, self._stop)

    def _follow_selection(self) -> None:
        """From the name, since a key may come before the first frame that shows a new selection."""
        frame, name = self._page.stage.frame, self._page.frame_builder.selected
        group = frame.model.find(name)[0] if frame and frame.model.has(name) else None
        robot = name if group and group.kind == ROBOT else None
        if robot != self._candidate:
            self.let_go()
            chosen = frame.scenario.plans[group.name].drive if frame and group and robot else None
            self._candidate, self._full = robot, full_twist(chosen.cls, chosen.params) if chosen else np.zeros(4)

    def update(self, frame: Frame) -> None:
        self._follow_selection()
        self._switch.visible = self._keys.visible = bool(self._full.any())
        keys = [f"{more} and {less} {use}" for (_, more, less), use, most in zip(AXES, USES, self._full) if most]
        grips = [f"{GRIP_KEY} to grip"] if frame.selected and frame.selected.grippers else []
        self._keys.content = tables.note(f"Keys: {', '.join([*keys, f'{STOP_KEY} to stop', *grips])}.")
        for slider, most in zip(self._sliders, self._full):
            slider.visible = bool(self._wish and most)

    def command(self, simulation: Simulation) -> None:
        """Call on the world's thread before every step, so that the user wins over a node that keeps publishing."""
        wish, last = self._wish, self._commanded
        self._commanded = wish[0] if wish else None
        if last and last != self._commanded and (member := _member(last, simulation)):
            member[0].release(member[2])
        if wish and (member := _member(wish[0], simulation)):
            group, fleet, indices = member
            group.command(fleet.from_twist(wish[1][None]), indices, max(HOLD, simulation.dt))

    def let_go(self) -> None:
        """Hand the robot back to its controller."""
        if self._wish:
            self._wish = None
            set_value(self._switch, False)
            for slider in self._sliders:
                set_value(slider, 0.0)

    def _nudge(self, axis: int, nudge: float, event: viser.CommandEvent) -> None:
        self._follow_selection()
        if self._full[axis]:
            set_value(self._switch, True)
            set_value(self._sliders[axis], round(min(max(self._sliders[axis].value + nudge, -1.0), 1.0), 2))
            self._send(event)

    def _stop(self, event: viser.CommandEvent) -> None:
        self._follow_selection()
        set_value(self._switch, bool(self._full.any()))
        for slider in self._sliders:
            set_value(slider, 0.0)
        self._send(event)

    def _send(self, event: viser.GuiEvent | viser.CommandEvent) -> None:
        self._follow_selection()
        if not (self._switch.value and self._candidate):
            self.let_go()
            return
        # A slider's box takes whatever is typed.
        shares = np.nan_to_num(np.array([slider.value for slider in self._sliders], float)).clip(-1, 1)
        self._wish = self._candidate, self._full * shares
