"""Writes Bluesim's pair of log files, from a running world or from a recording."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from sim_node.core.errors import InputError
from sim_node.core.files import write_atomically
from sim_node.drives.fins import Fins
from sim_node.logs.bluesim import SCALE, paths_of
from sim_node.maps.tank import Tank
from sim_node.observers.predator import Predator
from sim_node.sensors.vision import Vision
from sim_node.simulation.api import Simulation
from sim_node.simulation.crew import Crew
from sim_node.simulation.engine import Engine

USUAL_PERIOD = 0.5


def _fish_of(engine: Engine) -> tuple[Crew, np.ndarray]:
    """The first group of fish, and the bodies' rows: its members', then a predator's if there is one."""
    crew = next((crew for crew in engine.crews.values() if isinstance(crew.drive, Fins)), None)
    if crew is None or not isinstance(engine.world.map, Tank):
        raise InputError("a Bluesim log needs fish in a tank. Try it on fish_dispersion.")
    predators = [each.group.rows.start for each in engine.world.plugins_of(Predator) if each.group.count]
    return crew, np.array([*range(crew.group.rows.start, crew.group.rows.stop), *predators[:1]], np.int64)


class BluesimWriter:
    """A row for each nominal decision. The two files must not exist yet."""

    def __init__(self, engine: Engine, prefix: Path) -> None:
        self._engine, (self._crew, self._rows) = engine, _fish_of(engine)
        assert isinstance(engine.world.map, Tank)
        self._size = 1000 * engine.world.map.size
        self._period = (self._crew.controller and self._crew.controller.params.period) or USUAL_PERIOD
        self._schedule, self._steps = engine.world.clock.at_rate(1 / self._period), 0
        self._yaw = engine.world.bodies.pose[self._rows, 2]
        self._meta_path, data_path = paths_of(prefix)
        try:
            if self._meta_path.exists():
                raise FileExistsError(17, "File exists")
            self._data = data_path.open("x", buffering=1)
        except OSError as error:
            raise InputError(f"{data_path}: cannot be made ({error.strerror}). Choose another prefix.") from None
        self._write_meta()
        self._write_row()

    def advance(self, engine: Engine, steps: int = 1) -> None:
        """Show it the world, this many steps after it last saw it."""
        if engine is not self._engine:
            crew, rows = _fish_of(engine)
            if (crew.group.count, len(rows)) != (self._crew.group.count, len(self._rows)):
                raise InputError("fish come or go in this run, which a Bluesim log cannot hold. Use CSV instead.")
            self._engine, self._crew, self._rows = engine, crew, rows
        self._yaw += (engine.world.bodies.pose[self._rows, 2] - self._yaw + np.pi) % (2 * np.pi) - np.pi
        for step in range(self._steps + 1, self._steps + steps + 1):
            if self._schedule.due(step):
                self._write_row()
        self._steps += steps

    def _write_meta(self) -> None:
        vision = next((each.params for each in self._crew.sensors.values() if isinstance(each, Vision)), None)
        meta = {
            "Experiment": Path(self._engine.scenario.description.document.name).stem.removeprefix("fish_"),
            "Number of fishes": self._crew.group.count,
            "Simulation time [s]": self._engine.world.clock.seconds(self._steps),
            "Clock frequency [Hz]": 1 / self._period,
            "Arena [mm]": np.rint(self._size).astype(int).tolist(),
            "Visual range [mm]": round(1000 * (vision.range or 1e3)) if vision else 0,
            "Width of blindspot [mm]": round(1000 * vision.blind_spot) if vision else 0,
            "Radius of blocking sphere [mm]": round(1000 * vision.occlusion) if vision else 0,
            "Visual noise magnitude [% of distance]": vision.noise if vision else 0,
        }
        whole = {
            key: int(value) if isinstance(value, float) and value.is_integer() else value for key, value in meta.items()
        }
        write_atomically(self._meta_path, json.dumps(whole, indent=2).encode())

    def _write_row(self) -> None:
        bodies, rows, fish = self._engine.world.bodies, self._rows, self._crew.group.count
        places = np.column_stack([bodies.pose[rows, :2], bodies.z[rows], self._yaw]) * SCALE + (0, *self._size[1:], 0)
        planar = (bodies.twist[rows, :2] @ [1, 1j]) * np.exp(1j * self._yaw)
        rates = np.column_stack([planar.real, planar.imag, bodies.climb[rows], bodies.twist[rows, 2]]) * SCALE + 0.0
        np.savetxt(self._data, np.vstack([places[:fish], rates[:fish], places[fish:]]).reshape(1, -1), "%.2f", ",")

    def close(self) -> None:
        self._data.close()
        self._write_meta()


class BluesimLogger(BluesimWriter):
    """Follows a simulation."""

    def __init__(self, simulation: Simulation, prefix: Path) -> None:
        super().__init__(simulation.engine, prefix)
        self._simulation = simulation

    def after_step(self) -> None:
        self.advance(self._simulation.engine)
