from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.params import Positive
from sim_node.core.state import Array
from sim_node.faults.base import Fault


class CommandLatency(Fault):
    """Commands reach the drive late."""

    class Params(Fault.Params):
        delay: Positive = Field(le=60, description="Seconds, rounded up to whole steps.")

    def arrays(self) -> Mapping[str, Array]:
        return {"line": Array((self.world.clock.ticks(self.params.delay) + 1, len(self.drive.command_fields)))}

    def before_drive(self, commands: np.ndarray) -> None:
        line, tick, late = self.state.line, self.world.clock.tick, self.struck()
        line[:, tick % line.shape[1]] = commands
        commands[late] = line[late, (tick + 1) % line.shape[1]]
