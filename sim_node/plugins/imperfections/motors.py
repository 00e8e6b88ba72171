"""What real motors make of a command."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from sim_node.core.errors import SettingError
from sim_node.core.state import Array
from sim_node.engine.kernels.commands import ramp
from sim_node.plugins.draws import PerRobot, largest
from sim_node.plugins.drives.base import Drive
from sim_node.plugins.drives.delay_line import delay, delay_line
from sim_node.plugins.faults.base import Fault

DRAWN = ("delay", "lag", "dead_band", "turn_dead_band", "gain", "turn_gain")
# A lag would never quite arrive, and a robot never quite rest.
SETTLED = 1e-9


class Motors(Fault):
    """In order: the dead band, the gain, the top speeds, the delay, the acceleration limits and the lag."""

    def __init__(self, drive: Drive) -> None:
        self._settings, fields = drive.params.motors, np.array(drive.command_fields)
        super().__init__(Fault.Params(), drive.world, f"{drive.path}/motors", drive, {})
        self._own = PerRobot(self._settings, self, DRAWN)
        self._turns, self._moves = fields == "turn_rate", (fields != "turn_rate") & (fields != "steering")
        self._limits = np.array(drive.limits(drive.params), np.float64)
        self._largest_change = self.dt * np.array([rate or math.inf for rate in drive.change_limits(drive.params)])
        for name, usual in (("turn_dead_band", 0), ("turn_gain", 1), ("shared_limit", False)):
            if getattr(self._settings, name) != usual and not self._turns.any():
                raise SettingError(("motors", name), "needs a drive that is given a turn rate. Remove it.")

    def arrays(self) -> Mapping[str, Array]:
        width = len(self.drive.command_fields)
        line = delay_line(largest(self._settings.delay), self.dt, width)
        return {"line": line, "setpoint": Array((width,)), "lagging": Array((width,))}

    def _by_field(self, name: str, of_steering: float) -> np.ndarray:
        own = self._own
        return np.where(self._moves, own.column(name), np.where(self._turns, own.column(f"turn_{name}"), of_steering))

    def before_drive(self, commands: np.ndarray) -> None:
        state, own = self.state, self._own
        wanted = np.where(np.abs(commands) < self._by_field("dead_band", 0), 0, commands.clip(-1e12, 1e12))
        wanted *= self._by_field("gain", 1)
        if self._settings.shared_limit:
            shares = np.abs(wanted) / np.where(self._limits > 0, self._limits, np.inf)
            load = np.sqrt((shares[:, self._moves] ** 2).sum(axis=1)) + shares[:, self._turns].sum(axis=1)
            wanted /= np.maximum(load, 1)[:, None]
        if self.drive.command_fields[:2] == ("vx", "vy"):
            # A velocity that is too great keeps its direction.
            speed = np.hypot(wanted[:, :1], wanted[:, 1:2])
            wanted[:, :2] *= np.minimum(self._limits[0] / np.maximum(speed, SETTLED), 1)
        wanted = wanted.clip(-self._limits, self._limits)
        arrived = delay(state.line, self.world.clock.tick, wanted, own.delay / self.dt)
        ramp(arrived, self._limits, self._largest_change, state.setpoint)
        # The drive gets the mean over the step, so that the result does not depend on the step's length.
        steps, behind = np.maximum(own.column("lag"), 1e-30) / self.dt, state.lagging - state.setpoint
        behind[np.abs(behind) < SETTLED] = 0
        commands[:] = state.setpoint - behind * steps * np.expm1(-1 / steps)
        state.lagging = state.setpoint + behind * np.exp(-1 / steps)
