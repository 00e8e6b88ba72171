"""What drives, sensors, observers and faults have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from sim_node.core.model import GroupModel
from sim_node.core.params import Params
from sim_node.core.state import WHOLE_WORLD, Array
from sim_node.world.world import World


class Plugin:
    """Declares its settings in `Params` and whatever changes in `arrays`.

    A plug-in is built anew on every reset, spawn and delete, and its declared arrays are carried
    over. So `setup` may keep on `self` only what follows from the settings.
    """

    Params: ClassVar[type[Params]] = Params
    params: Any

    def __init__(self, params: Any, world: World, path: str, owner: GroupModel | None) -> None:
        self.params, self.world, self.path = params, world, path
        self.dt = world.model.step
        rows = owner.count if owner else None
        self.state = world.state.declare(path, self.arrays(), owner.name if owner else WHOLE_WORLD, rows)
        world.plugins.append(self)

    def arrays(self) -> Mapping[str, Array]:
        """The state arrays, which become attributes of `self.state`."""
        return {}

    def setup(self) -> None:
        """Work out constants, once the arrays exist."""

    def link(self) -> None:
        """Find other plug-ins with `world.plugins_of`, once all are set up."""

    def metrics(self) -> Mapping[str, float]:
        """Figures to add to `Simulation.metrics`."""
        return {}

    @property
    def rng(self) -> np.random.Generator:
        """This plug-in's own random stream."""
        return self.world.streams.get(self.path)


class GroupPlugin(Plugin):
    """A plug-in that serves one group; each of its arrays has a row for every member."""

    def __init__(self, params: Any, world: World, path: str, group: GroupModel) -> None:
        self.group = group
        super().__init__(params, world, path, group)

    def propose_start(self, index: int, attempt: int) -> np.ndarray | None:
        """(k, 3) poses for a member that was given none, best first; None to leave it to the group's zone."""
        return None
