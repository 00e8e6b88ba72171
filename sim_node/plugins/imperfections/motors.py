"""What real motors make of a command."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from sim_node.core.errors import SettingError
from sim_node.core.state import Array
from sim_node.plugins.draws import PerRobot, largest
from sim_node.plugins.drives.base import Drive
from sim_node.plugins.drives.delay_line import delay, delay_line
from sim_node.plugins.faults.base import Fault

DRAWN = ("delay", "lag", "dead_band", "turn_dead_band", "gain", "turn_gain")
# A lag would never quite arrive, and a robot never quite rest.
SETTLED = 1e-9


class Motors(Fault):
    """In order: the dead band, the gain, the top speeds, the acceleration limits, the lag and the delay."""

    def __init__(self, drive: Drive) -> None:
        self._settings, fields = drive.params.motors, np.array(drive.command_fields)
        super().__init__(Fault.Params(), drive.world, f"{drive.path}/motors", drive, {})
        self._own = PerRobot(self._settings, self, DRAWN)
        self._turns, self._moves = fields == "turn_rate", (fields != "turn_rate") & (fields != "steering")
        self._limits = np.array(drive.limits(drive.params), np.float64)
        rates, self._is_velocity = list(drive.change_limits(drive.params)), drive.command_fields[:2] == ("vx", "vy")
        if self._is_velocity:
            rates[:2] = [getattr(drive.params, "max_acceleration", None)] * 2
        self._largest_change = self.dt * np.array([rate or math.inf for rate in rates])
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
        load = self._sizes(wanted) / np.maximum(self._limits, 1e-30)
        if self._settings.shared_limit:
            load = load[:, :1] + load[:, self._turns]
        wanted /= np.maximum(load, 1)
        # Each stage passes on its mean over the step, so that the result does not depend on the step's length.
        setpoint, steps = self._ramped(wanted), np.maximum(own.column("lag"), 1e-30) / self.dt
        behind = state.lagging - setpoint
        behind[np.abs(behind) < SETTLED] = 0
        # The delay comes last, since a ramp would round a part of a step up to a whole one.
        mean = setpoint - behind * steps * np.expm1(-1 / steps)
        commands[:] = delay(state.line, self.world.clock.tick, mean, own.delay / self.dt)
        state.lagging = setpoint + behind * np.exp(-1 / steps)

    def _ramped(self, wanted: np.ndarray) -> np.ndarray:
        change = wanted - self.state.setpoint
        steps = self._sizes(change) / self._largest_change  # that the whole change would take
        change /= np.maximum(steps, 1)
        self.state.setpoint += change
        return self.state.setpoint - change * np.minimum(steps, 1) / 2

    def _sizes(self, commands: np.ndarray) -> np.ndarray:
        """(n, k) what the limits apply to. For a velocity that is its length, so that it keeps its direction."""
        sizes = np.abs(commands)
        if self._is_velocity:
            sizes[:, :2] = np.hypot(commands[:, :1], commands[:, 1:2])
        return sizes
