"""What the viewer and the exporters need of something that was recorded."""

from __future__ import annotations

import abc
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sim_node.engine.zone_events import ZoneEvent
from sim_node.simulation.view import WorldView


class Command(NamedTuple):
    """Given from outside, to a drive or else to an actuator."""

    time: float  # s, on the scale of `Playback.times`
    group: str
    robots: Sequence[str]
    values: np.ndarray  # (robots, ...)
    actuator: str | None


class Playback(abc.ABC):
    title: str
    times: np.ndarray  # (frames,) s since the first frame's run began; it keeps rising across resets
    main_metrics: Sequence[str] = ()  # as `Scenario.main_metrics` was, for the controllers that are no longer there

    def __len__(self) -> int:
        return len(self.times)

    @abc.abstractmethod
    def seek(self, frame: int) -> WorldView:
        """The world at this frame. It is valid until the next seek.

        It is another object only where the scenario or its members differ, so whatever was built for one still fits.
        """

    @abc.abstractmethod
    def metrics(self) -> dict[str, np.ndarray]:
        """`time` (m,), on the scale of `times`, and each metric (m,), NaN where it was not reported."""

    def to_twist(self, group: str, command: np.ndarray) -> np.ndarray | None:
        """(3,) what a command (k,) asks of a group in the frame last sought. None if only a user's drive could say."""
        return None

    def commands(self) -> Iterator[Command]:
        return iter(())

    def events(self) -> Iterator[tuple[float, ZoneEvent]]:
        """Each with its time on the scale of `times`."""
        return iter(())

    def frame_at(self, time: float) -> int:
        """The last frame that is not later than `time`, or the first."""
        return max(0, int(np.searchsorted(self.times, time + 1e-9, "right")) - 1)
