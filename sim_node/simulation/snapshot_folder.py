"""Snapshots for clients, who name a file but never a place."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from sim_node.core.errors import InputError
from sim_node.scenario.trust import Trust
from sim_node.simulation.api import Simulation

USUAL_NAME = "world"


@dataclass(frozen=True)
class SnapshotFolder:
    path: Path | None = None  # None refuses every request
    trust: Trust = field(default_factory=lambda: Trust.of(()))  # besides the plug-ins that are running

    def __post_init__(self) -> None:
        if self.path and self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: is a file. Name a folder for --snapshots.")

    def _file(self, name: object) -> Path:
        if self.path is None:
            raise InputError("snapshots are turned off. Start the world with --snapshots DIR.")
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w. -]{0,59}", name):
            raise InputError("a snapshot's name is up to 60 letters, digits, spaces, dots, dashes and underscores.")
        return self.path / f"{name.removesuffix('.snapshot')}.snapshot"

    def save(self, simulation: Simulation, name: object) -> None:
        simulation.save(self._file(name))

    def restore(self, simulation: Simulation, name: object) -> None:
        simulation.rewind(self._file(name), self.trust)
