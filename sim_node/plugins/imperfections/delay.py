"""Delays a signal by any time, and not only by whole steps."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sim_node.core.state import Array
from sim_node.engine.kernels.motors import delay
from sim_node.plugins.base import GroupPlugin
from sim_node.plugins.imperfections.draws import Window, with_windows


class Delay(GroupPlugin):
    feeds_physics = True

    def __init__(
        self, owner: GroupPlugin, width: int, seconds: np.ndarray, longest: float, windows: Sequence[Window] = ()
    ) -> None:
        """Each robot's signal has `width` numbers, and is `seconds` (n,) late, or in the windows up to `longest`."""
        self._seconds, self._windows, self._shape = seconds, windows, (math.floor(longest / owner.dt) + 2, width)
        super().__init__(None, owner.world, owner.path, owner.group)

    def arrays(self) -> Mapping[str, Array]:
        return {"line": Array(self._shape)}

    def apply(self, values: np.ndarray) -> None:
        """Replace this step's values (n, width) by those that arrive in it."""
        delay(self.state.line, self.world.clock.tick, with_windows(self._seconds, self._windows), self.dt, values)
