"""Odometry that counts the turns of the wheels, and so differs from the true motion as a real robot's does."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sim_node.core.state import Array
from sim_node.engine.kernels.geometry.arcs import follow_arcs
from sim_node.plugins.base import GroupPlugin
from sim_node.plugins.draws import PerRobot, largest
from sim_node.plugins.drives.delay_line import delay, delay_line
from sim_node.plugins.info import WheelInfo


class WheelOdometry(GroupPlugin):
    """The wheels turn as they are told. If they are not what the robot believes, it goes somewhere else."""

    def __init__(self, params: Any, drive: GroupPlugin, wheels: Sequence[WheelInfo], sideways: float) -> None:
        """`sideways` is the m/s along y that each rad/s brings, if the robot does not turn about its origin."""
        self._wheel_count, self._sideways = len(wheels), sideways
        super().__init__(params, drive.world, f"{drive.path}/odometry", drive.group)
        self._own = PerRobot(params, self, ("radius_error", "radius_mismatch", "track_error", "latency"))
        x, y, direction, radius = np.array([wheel[1:] for wheel in wheels]).T
        cos, sin = np.cos(direction), np.sin(direction)
        to_rims = np.column_stack([cos, sin, x * sin - y * cos])  # (wheels, 3) m/s of each rim from a twist
        from_rims = np.linalg.pinv(to_rims, rcond=1e-9)
        from_rims[1] += sideways * from_rims[2]
        self._from_wheels = (from_rims * radius).T  # (wheels, 3) the twist from each wheel's rad/s
        self._mismatch = (from_rims * -np.sign(y.round(9)) / 2 @ to_rims).T  # (3, 3) the twist that a mismatch adds

    def arrays(self) -> Mapping[str, Array]:
        params, arrays = self.params, {}
        if params.ticks:
            arrays["angle"] = Array((self._wheel_count,))  # rad, before it is cut to whole ticks
            arrays["recent"] = Array((params.window_steps(self.dt), 3))  # a ring of counted twists
        if params.latency:
            arrays["line"] = delay_line(largest(params.latency), self.dt, 3)
        return arrays

    def distort(self, twist: np.ndarray) -> None:
        """Turn the twist (n, 3) that the wheels turn for into the one that they give."""
        own = self._own
        twist += twist * own.column("radius_error") + _times(twist, self._mismatch) * own.column("radius_mismatch")
        lost = twist[:, 2] * own.track_error / (1 + own.track_error)
        twist[:, 1] -= self._sideways * lost
        twist[:, 2] -= lost

    def delayed(self, twist: np.ndarray) -> np.ndarray:
        if not self.params.latency:
            return twist
        return delay(self.state.line, self.world.clock.tick, twist, self._own.latency / self.dt)

    def counted_angles(self) -> np.ndarray:
        """(n, wheels) rad, in whole ticks."""
        tick = math.tau / self.params.ticks
        return np.rint(self.state.angle / tick) * tick

    def count_ticks(self, wheel_speeds: np.ndarray, twist: np.ndarray) -> None:
        """Turn the wheels by (n, wheels) rad/s, and leave in their twist (n, 3) only what whole ticks show."""
        before = self.counted_angles()
        self.state.angle += wheel_speeds * self.dt
        twist += _times((self.counted_angles() - before) / self.dt - wheel_speeds, self._from_wheels)

    def advance(self, pose: np.ndarray, twist: np.ndarray) -> None:
        """Move the pose (n, 3) by this step's twist (n, 3), which then becomes the twist that is reported."""
        follow_arcs(pose, twist, self.dt)
        if self.params.ticks:
            recent = self.state.recent
            recent[:, self.world.clock.tick % recent.shape[1]] = twist
            twist[:] = recent.mean(axis=1)


def _times(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """A matrix product whose rounding does not depend on the number of rows, as that of BLAS does."""
    return (rows[:, :, None] * matrix).sum(axis=1)
