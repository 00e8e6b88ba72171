"""The metrics over time, as CSV."""

from __future__ import annotations

import csv
from pathlib import Path

from sim_node.core.errors import InputError
from sim_node.io.csv_cells import as_text
from sim_node.io.files import writing
from sim_node.simulation.api import Simulation


class MetricsLog:
    """Writes a row every `log_period`, at once, so that a run that is cut short keeps what it has."""

    def __init__(self, simulation: Simulation, path: Path) -> None:
        self._simulation, self._names = simulation, list(simulation.metrics())
        period = simulation.scenario.settings.log_period
        self._schedule = simulation.view.clock.at_rate(period and 1 / period)
        try:
            self._file = path.open("x", newline="", buffering=1)
        except OSError as error:
            raise InputError(f"{path}: cannot be made ({error.strerror}). Choose another name for --log.") from None
        self._path = path
        self._write(["step", "time", *map(as_text, self._names)])

    def _write(self, row: list) -> None:
        with writing(self._path):
            csv.writer(self._file).writerow(row)

    def after_step(self) -> None:
        simulation = self._simulation
        # The step after a period's end, in which a new generation has begun.
        if self._schedule.due(simulation.steps - 1):
            metrics = simulation.metrics()
            self._write([simulation.steps, simulation.time, *(metrics.get(name, "") for name in self._names)])

    def close(self) -> None:
        with writing(self._path):
            self._file.close()
