"""What the preloaded library says of each node's timers."""

from __future__ import annotations

import os

REPORTS_VARIABLE = "SIM_TIMER_REPORTS"


class TimerReports:
    def __init__(self, path: str | None) -> None:
        self._path, self._size = path, 0
        self.reporting: set[int] = set()  # the processes that have the library
        self.periods: dict[int, set[int]] = {}  # ns, of each one's timers on its ROS clock; 0 for a sleep on that
        self.wall_timers: set[int] = set()  # those with a timer on another clock

    def update(self) -> None:
        if not self._path or os.stat(self._path).st_size == self._size:
            return
        with open(self._path, "rb") as file:
            file.seek(self._size)
            lines = file.read().split(b"\n")[:-1]
        for line in lines:
            self._size += len(line) + 1
            pid, kind, period = line.split()
            self.reporting.add(int(pid))
            if kind == b"timer":
                self.periods.setdefault(int(pid), set()).add(int(period))
            elif kind == b"wall_timer":
                self.wall_timers.add(int(pid))

    def shortest_period(self) -> int | None:
        """Nanoseconds."""
        return min((period for periods in self.periods.values() for period in periods if period > 0), default=None)
