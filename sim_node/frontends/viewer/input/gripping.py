"""Opens and closes the selected robot's grippers."""

from __future__ import annotations

import functools

import viser

from sim_node.frontends.viewer.frame import Frame
from sim_node.frontends.viewer.input.dragging import Edit
from sim_node.frontends.viewer.page import Page
from sim_node.frontends.viewer.panel.inspection import grippers_of
from sim_node.simulation.api import Simulation

GRIP_KEY = "G"
MAX_BUTTONS = 4


class Gripping:
    def __init__(self, page: Page, change: Edit) -> None:
        self._page, self._change = page, change
        self._names: list[str] = []
        with page.selection_folder:
            self._buttons = [page.gui.add_button("", hint=GRIP_KEY, visible=False) for _ in range(MAX_BUTTONS)]
        for place, button in enumerate(self._buttons):
            button.on_click(page.handler(functools.partial(self._toggle, place)))
        page.add_hotkey("Close or open the gripper", GRIP_KEY, functools.partial(self._toggle, None))

    def update(self, frame: Frame) -> None:
        grippers = frame.selected.grippers if frame.selected else {}
        self._names = list(grippers)
        for button, (name, is_closed) in zip(self._buttons, grippers.items()):
            button.label = f"{'Open' if is_closed else 'Close'} {name}"
        for place, button in enumerate(self._buttons):
            button.visible = place < len(grippers)

    def _toggle(self, place: int | None, event: viser.GuiEvent | viser.CommandEvent) -> None:
        """The key works all of a robot's grippers together."""
        names = None if place is None else self._names[place : place + 1]
        self._change(functools.partial(_toggle, self._page.frame_builder.selected, names), event.client, None)


def _toggle(robot: str, names: list[str] | None, simulation: Simulation) -> None:
    if simulation.view.model.has(robot):
        group, index = simulation.view.model.find(robot)
        grippers = grippers_of(simulation.view, group.name, index)
        chosen = {name: is_closed for name, is_closed in grippers.items() if names is None or name in names}
        for name in chosen:
            simulation.groups[group.name].set(name, not any(chosen.values()), [index])
