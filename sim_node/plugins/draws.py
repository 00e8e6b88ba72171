"""Settings that are given as [lowest, highest], from which each robot draws its own value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, TypeAdapter

from sim_node.core import params as kinds
from sim_node.core.state import Array
from sim_node.core.streams import Streams
from sim_node.engine.kernels.draws import draw_shares
from sim_node.plugins.base import GroupPlugin


def number_or_range(kind: Any) -> BeforeValidator:
    """Checks each end as a number of this kind, so that an error is that of the number and not of a union."""

    one = TypeAdapter(kind, config={"allow_inf_nan": False, "defer_build": True}).validate_python

    def check(value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return one(value)
        if len(value) != 2:
            raise ValueError(f"should be a number or [lowest, highest], but has {len(value)} values")
        low, high = map(one, value)
        if low > high:
            raise ValueError(f"should be [lowest, highest], but is [{low:g}, {high:g}]")
        return low, high

    return BeforeValidator(check)


_Seconds = Annotated[float, BeforeValidator(kinds.not_a_switch), kinds.Within(0, 10)]
_Offset = Annotated[float, BeforeValidator(kinds.not_a_switch), kinds.Within(-10, 10)]
_Error = Annotated[float, BeforeValidator(kinds.not_a_switch), kinds.Within(-0.5, 0.5)]
_Gain = Annotated[float, BeforeValidator(kinds.not_a_switch), kinds.Within(0, 10)]
DrawnNumber = Annotated[kinds.Number | tuple[kinds.Number, kinds.Number], number_or_range(kinds.Number)]
DrawnAmount = Annotated[
    kinds.NonNegative | tuple[kinds.NonNegative, kinds.NonNegative], number_or_range(kinds.NonNegative)
]
DrawnFraction = Annotated[kinds.Fraction | tuple[kinds.Fraction, kinds.Fraction], number_or_range(kinds.Fraction)]
DrawnSeconds = Annotated[_Seconds | tuple[_Seconds, _Seconds], number_or_range(_Seconds)]
DrawnOffset = Annotated[_Offset | tuple[_Offset, _Offset], number_or_range(_Offset)]
DrawnError = Annotated[_Error | tuple[_Error, _Error], number_or_range(_Error)]
DrawnGain = Annotated[_Gain | tuple[_Gain, _Gain], number_or_range(_Gain)]


def largest(setting: float | tuple[float, float]) -> float:
    """The greatest size that a robot can draw."""
    return max(map(abs, setting)) if isinstance(setting, tuple) else abs(setting)


class Draws(GroupPlugin):
    """Where in each range every robot lies. It is part of the state, so a robot keeps its values until a reset."""

    def __init__(self, params: Any, owner: GroupPlugin, path: str, names: Sequence[str]) -> None:
        self._names, self._label = names, path.partition("/")[2].removeprefix("sensors/").replace("/", ".")
        super().__init__(params, owner.world, f"{path}/draws", owner.group)

    def arrays(self) -> Mapping[str, Array]:
        return dict.fromkeys(self._names, Array())

    def draw(self, members: slice | np.ndarray, seeds: np.ndarray, numbers: np.ndarray) -> None:
        """`seeds` and `numbers` are (members,) int64, and are all that the values depend on."""
        shares = np.empty(len(numbers))
        for name in self._names:
            draw_shares(Streams(0).key(f"{self.path}/{name}"), seeds, numbers, shares)
            getattr(self.state, name)[members] = shares

    def value(self, name: str) -> np.ndarray:
        low, high = getattr(self.params, name)
        return low + (high - low) * getattr(self.state, name)

    def robot_metrics(self) -> Mapping[str, np.ndarray]:
        return {f"{self._label}.{name}": self.value(name) for name in self._names}


class PerRobot:
    """A block of settings, in which a range reads as (n,) values. Read them anew each time, since a reset redraws."""

    def __init__(self, params: Any, owner: GroupPlugin, names: Sequence[str], path: str | None = None) -> None:
        self._params, self._ranged = params, [name for name in names if isinstance(getattr(params, name), tuple)]
        self._draws = Draws(params, owner, path or owner.path, self._ranged) if self._ranged else None

    def __getattr__(self, name: str) -> Any:
        return self._draws.value(name) if self._draws and name in self._ranged else getattr(self._params, name)

    def column(self, name: str) -> Any:
        """A plain number, or (n, 1)."""
        return getattr(self, name)[:, None] if name in self._ranged else getattr(self._params, name)
