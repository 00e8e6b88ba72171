"""The choice of speed."""

from __future__ import annotations

import math
from collections.abc import Callable

from sim_node.frontends.viewer.page import Page
from sim_node.frontends.viewer.panel.controls import set_value

USUAL = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 100.0)


def _label(speed: float) -> str:
    return "max" if speed == math.inf else f"{speed:g}x"


class SpeedChoice:
    def __init__(self, page: Page, speeds: tuple[float, ...], choose: Callable[[float], None]) -> None:
        self._offered, self._shown = speeds, 1.0
        self._speeds = {_label(speed): speed for speed in speeds}
        self._choice = page.gui.add_dropdown("Speed", list(self._speeds), initial_value=_label(self._shown))
        page.on_value(self._choice, lambda label: choose(self._speeds.get(label, self._shown)))

    def show(self, speed: float) -> None:
        """Follow a speed that was set elsewhere, which may not be one of those on offer."""
        if speed != self._shown:
            self._shown, self._speeds = speed, {_label(each): each for each in sorted({*self._offered, speed})}
            self._choice.options = list(self._speeds)
            set_value(self._choice, _label(speed))
