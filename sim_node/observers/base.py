"""The contract of an observer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sim_node.core.model import GroupModel
from sim_node.world.plugin import Plugin
from sim_node.world.world import World


class Observer(Plugin):
    """Sees and may change the whole world. Listed in a group, it has `group` and a row of state per member."""

    def __init__(self, params: Any, world: World, path: str, group: GroupModel | None) -> None:
        self.group = group
        super().__init__(params, world, path, group)

    def start(self) -> None:
        """Called once the bodies are placed, on loading and on every reset."""

    def before_step(self) -> None:
        """Called before the controllers decide."""

    def after_step(self) -> None:
        """Called after the sensors."""

    def metrics(self) -> Mapping[str, float]:
        """Figures to add to `Simulation.metrics`."""
        return {}
