from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from sim_node.core.errors import SettingError
from sim_node.core.state import Array
from sim_node.engine.kernels.physics import swimming as fish
from sim_node.plugins.drives.base import Drive

DORSAL, CAUDAL, RIGHT, LEFT = range(4)
NEUTRAL = fish.BUOYANCY / fish.DORSAL
STRONGEST = 2.0


def _drag(coefficient: Any, area: float, speed: np.ndarray) -> np.ndarray:
    return 0.5 * fish.WATER * coefficient * area * speed * np.abs(speed)


class Fins(Drive):
    """BlueBot's four fins. Commands are the strengths of `dorsal`, `caudal`, `right` and `left`, where 1 is normal.

    The dorsal fin makes the fish dive, and holds its depth at 0.5. The caudal fin drives it, and the others turn it.
    """

    command_fields = ("dorsal", "caudal", "right", "left")
    raw_topic = "fins"
    can_slip = False

    @classmethod
    def limits(cls, params: Drive.Params) -> tuple[float, ...]:
        return (STRONGEST,) * 4

    @classmethod
    def to_twist(cls, params: Drive.Params, commands: np.ndarray, twist_out: np.ndarray) -> None:
        speeds, means = np.zeros((2, len(commands), 4))
        fish.swim(np.ascontiguousarray(commands), 30.0, speeds, means)
        twist_out[:] = speeds[:, [0, 1, 3]]

    @classmethod
    def from_twist(cls, params: Drive.Params, twist: np.ndarray) -> np.ndarray:
        """The fins whose steady state is this speed, turn rate and climb. It cannot swim sideways at will."""
        speed, turn_rate, climb = twist[:, 0], twist[:, 2], twist[:, 3] if twist.shape[1] > 3 else 0 * twist[:, 0]
        torque = _drag(1 + 9 * np.abs(speed) / fish.CRUISE, fish.SIDE_AREA, fish.DRAG_ARM * turn_rate)
        turning = np.clip(torque / (fish.PECTORAL_ARM * fish.PECTORAL_ASIDE * fish.PECTORAL), -STRONGEST, STRONGEST)
        thrust = _drag(
            np.where(speed > 0, 0.5, 1.0), fish.FRONT_AREA, speed
        ) + fish.PECTORAL_BACK * fish.PECTORAL * np.abs(turning)
        backing = (-thrust).clip(0) / (2 * fish.PECTORAL_BACK * fish.PECTORAL)
        dorsal = NEUTRAL - _drag(0.7, fish.TOP_AREA, climb) / fish.DORSAL
        return np.column_stack(
            [dorsal, thrust.clip(0) / fish.CAUDAL, backing + turning.clip(0), backing + (-turning).clip(0)]
        )

    def arrays(self) -> Mapping[str, Array]:
        return {**super().arrays(), "speeds": Array((4,))}

    def setup(self) -> None:
        if self.world.model.physics != "aquatic":
            raise SettingError(("type",), "needs water. Set `physics: aquatic`, and give a `tank`.")
        self._means = np.empty((self.group.count, 4))

    def apply(self, commands: np.ndarray) -> None:
        state = self.state
        np.clip(commands, -STRONGEST, STRONGEST, out=state.output)
        fish.swim(state.output, self.dt, state.speeds, self._means)
        self._target[:] = state.wheel_twist[:] = self._means[:, [0, 1, 3]]
        self.world.bodies.climb[self.group.rows] = self._means[:, 2]
