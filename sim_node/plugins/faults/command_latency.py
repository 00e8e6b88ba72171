from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.params import Positive
from sim_node.core.state import Array
from sim_node.plugins.faults.base import Fault


def delayed(line: np.ndarray, tick: int, commands: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """Put the commands (n, k) into the ring `line` (n, slots, k), and return those of `delays` (n,) ticks ago."""
    line[:, tick % line.shape[1]] = commands
    return line[np.arange(len(line)), (tick - delays) % line.shape[1]]


class CommandLatency(Fault):
    """Commands reach the drive late."""

    class Params(Fault.Params):
        delay: Positive = Field(
            le=60, description="How late commands arrive, in seconds. It is rounded up to whole steps."
        )

    def arrays(self) -> Mapping[str, Array]:
        return {"line": Array((self.world.clock.ticks(self.params.delay) + 1, len(self.drive.command_fields)))}

    def before_drive(self, commands: np.ndarray) -> None:
        line = self.state.line
        commands[:] = delayed(line, self.world.clock.tick, commands, self.affected() * (line.shape[1] - 1))
