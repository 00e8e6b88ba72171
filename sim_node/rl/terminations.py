"""The built-in ways for an episode to end before its time."""

from __future__ import annotations

from typing import Literal

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.model import KINDS
from sim_node.rl.plugins import Termination


class Arrival(Termination):
    """The robot is at its goal."""

    needs_goal = True

    def terminated(self) -> np.ndarray:
        return self.agents.arrived


class Collision(Termination):
    """The robot touched something."""

    class Params(kinds.Params):
        kinds: list[Literal["wall", "robot", "object", "person"]] = Field(
            default_factory=list, description="The kinds of contact that end an episode. All do if absent."
        )

    params: Params

    def setup(self) -> None:
        self._ends = np.arange(2 ** len(KINDS)) & sum(KINDS[kind] for kind in set(self.params.kinds or KINDS)) != 0

    def terminated(self) -> np.ndarray:
        return self._ends.take(self.agents.contact)
