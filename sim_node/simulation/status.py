"""A live line with the simulated time and the speed achieved."""

from __future__ import annotations

import time
from typing import TextIO

from sim_node.core.errors import counted
from sim_node.core.model import ROBOT
from sim_node.simulation.runner import FrontEnd, Runner


class StatusLine(FrontEnd):
    def __init__(self, runner: Runner, out: TextIO) -> None:
        self._runner, self._out = runner, out
        self._interval = 0.5 if out.isatty() else 2.0
        self._since, self._steps = time.monotonic(), 0

    def after_step(self) -> None:
        self._steps += 1

    def poll(self) -> None:
        now, simulation = time.monotonic(), self._runner.simulation
        if now - self._since < self._interval:
            return
        speed = self._steps * simulation.dt / (now - self._since)
        self._since, self._steps = now, 0
        robots = counted(int((simulation.view.model.shapes.kind == ROBOT).sum()), "robot")
        figures = simulation.metrics()
        line = (
            f"time {simulation.time:.1f} s | {'paused' if self._runner.paused else f'speed {speed:.2f}x'}"
            f" | {robots} | {figures['distance']:.1f} m driven | {counted(int(figures['collisions']), 'collision')}"
        )
        # Ending with a return lets a log line overwrite it cleanly.
        self._out.write(f"\x1b[K{line}\r" if self._out.isatty() else f"{line}\n")
        self._out.flush()
