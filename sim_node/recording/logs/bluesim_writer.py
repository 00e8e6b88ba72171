"""Writes Bluesim's pair of log files, from a running world or from a recording."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from sim_node.core.errors import InputError
from sim_node.io.files import write_atomically, writing
from sim_node.maps.tank import Tank
from sim_node.plugins.info import SensorInfo
from sim_node.recording.logs.bluesim import SCALE, paths_of
from sim_node.simulation.api import Simulation
from sim_node.simulation.view import FleetView, WorldView

USUAL_PERIOD = 0.5


def _fish_of(view: WorldView) -> tuple[FleetView, np.ndarray]:
    """The first group of fish, and the bodies' rows: its members', then a predator's if there is one."""
    fleet = next((fleet for fleet in view.fleets.values() if fleet.drive.raw_topic == "fins"), None)
    if fleet is None or not isinstance(view.map, Tank):
        raise InputError("a Bluesim log needs fish in a tank. Try it on fish_dispersion.")
    predators = [
        group.rows.start for name, group in view.model.groups.items() if name in view.predators and group.count
    ]
    return fleet, np.array([*range(fleet.group.rows.start, fleet.group.rows.stop), *predators[:1]], np.int64)


class BluesimWriter:
    """A row for each nominal decision. The two files must not exist yet."""

    def __init__(self, view: WorldView, prefix: Path) -> None:
        self._view, (self._fleet, self._rows) = view, _fish_of(view)
        assert isinstance(view.map, Tank)
        self._size = 1000 * view.map.size
        self._period = self._fleet.info.controller_period or USUAL_PERIOD
        self._schedule, self._steps = view.clock.at_rate(1 / self._period), 0
        self._yaw = view.bodies.pose[self._rows, 2]
        self._meta_path, self._data_path = paths_of(prefix)
        try:
            if self._meta_path.exists():
                raise FileExistsError(17, "File exists")
            self._data = self._data_path.open("x", buffering=1)
        except OSError as error:
            raise InputError(f"{self._data_path}: cannot be made ({error.strerror}). Choose another prefix.") from None
        self._write_meta()
        self._write_row()

    def advance(self, view: WorldView, steps: int = 1) -> None:
        """Show it the world, this many steps after it last saw it."""
        if view is not self._view:
            fleet, rows = _fish_of(view)
            if (fleet.group.count, len(rows)) != (self._fleet.group.count, len(self._rows)):
                raise InputError("fish come or go in this run, which a Bluesim log cannot hold. Use CSV instead.")
            self._view, self._fleet, self._rows = view, fleet, rows
        self._yaw += (view.bodies.pose[self._rows, 2] - self._yaw + np.pi) % (2 * np.pi) - np.pi
        for step in range(self._steps + 1, self._steps + steps + 1):
            if self._schedule.due(step):
                self._write_row()
        self._steps += steps

    def _write_meta(self) -> None:
        vision = next(
            (each for each in self._fleet.info.sensors.values() if "blind_spot" in each.details), SensorInfo()
        )
        meta = {
            "Experiment": Path(self._view.scenario.description.document.name).stem.removeprefix("fish_"),
            "Number of fishes": self._fleet.group.count,
            "Simulation time [s]": self._view.clock.seconds(self._steps),
            "Clock frequency [Hz]": 1 / self._period,
            "Arena [mm]": np.rint(self._size).astype(int).tolist(),
            "Visual range [mm]": round(1000 * vision.number("range", 1e3 if vision.details else 0)),
            "Width of blindspot [mm]": round(1000 * vision.number("blind_spot", 0)),
            "Radius of blocking sphere [mm]": round(1000 * vision.number("occlusion", 0)),
            "Visual noise magnitude [% of distance]": vision.number("noise", 0),
        }
        whole = {
            key: int(value) if isinstance(value, float) and value.is_integer() else value for key, value in meta.items()
        }
        write_atomically(self._meta_path, json.dumps(whole, indent=2).encode())

    def _write_row(self) -> None:
        bodies, rows, fish = self._view.bodies, self._rows, self._fleet.group.count
        places = np.column_stack([bodies.pose[rows, :2], bodies.z[rows], self._yaw]) * SCALE + (0, *self._size[1:], 0)
        planar = (bodies.twist[rows, :2] @ [1, 1j]) * np.exp(1j * self._yaw)
        rates = np.column_stack([planar.real, planar.imag, bodies.climb[rows], bodies.twist[rows, 2]]) * SCALE + 0.0
        with writing(self._data_path):
            np.savetxt(self._data, np.vstack([places[:fish], rates[:fish], places[fish:]]).reshape(1, -1), "%.2f", ",")

    def close(self) -> None:
        with writing(self._data_path):
            self._data.close()
        self._write_meta()


class BluesimLogger(BluesimWriter):
    """Follows a simulation."""

    def __init__(self, simulation: Simulation, prefix: Path) -> None:
        super().__init__(simulation.view, prefix)
        self._simulation = simulation

    def after_step(self) -> None:
        self.advance(self._simulation.view)
