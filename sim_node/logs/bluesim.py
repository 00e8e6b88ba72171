"""Bluesim's pair of log files. They hold millimetres, z as depth, y mirrored, and headings that grow clockwise."""

from __future__ import annotations

import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sim_node.core.documents import parse_json
from sim_node.core.errors import InputError
from sim_node.core.files import read_text
from sim_node.drives.fins import Fins
from sim_node.maps.tank import Tank
from sim_node.observers.predator import Predator
from sim_node.sensors.vision import Vision
from sim_node.simulation.api import Simulation

# From our x, y, z and yaw to Bluesim's, and likewise for their rates.
SCALE = np.array([1000.0, -1000.0, -1000.0, -1.0])
USUAL_PERIOD = 0.5


def _paths(prefix: str | os.PathLike) -> tuple[Path, Path]:
    stem = os.fspath(prefix).removesuffix("_meta.txt").removesuffix("_data.txt")
    return Path(f"{stem}_meta.txt"), Path(f"{stem}_data.txt")


@dataclass(frozen=True)
class BluesimLog:
    """In our units and axes."""

    meta: dict[str, Any]
    time: np.ndarray  # (t,) s, nominal
    pose: np.ndarray  # (t, n, 4) x, y, z and unwrapped yaw
    velocity: np.ndarray  # (t, n, 4) their rates, in the map frame
    predator: np.ndarray | None  # (t, 4)


def read_bluesim(prefix: str | os.PathLike) -> BluesimLog:
    """Takes either file's path, or what the two names start with."""
    meta_path, data_path = _paths(prefix)
    meta = parse_json(read_text(meta_path), str(meta_path))
    try:
        _, width, depth = np.array(meta["Arena [mm]"], np.float64)
        period = 1 / float(meta["Clock frequency [Hz]"])
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        raise InputError(f"{meta_path}: needs 'Arena [mm]' with three sizes, and 'Clock frequency [Hz]'.") from None
    text = read_text(data_path)
    try:
        rows = np.loadtxt(io.StringIO(text if text.strip() else "0"), delimiter=",", ndmin=2)
    except ValueError as error:
        raise InputError(f"{data_path}: {str(error).split(';')[0]}. Mend or remove that row.") from None
    count, spare = divmod(rows.shape[1], 8)
    if spare not in (0, 4) or not count:
        raise InputError(f"{data_path}: has {rows.shape[1]} columns. It should have 8 a fish, and 4 for a predator.")
    quads, corner = rows.reshape(len(rows), -1, 4), np.array([0, width, depth, 0])
    places = (quads - corner) / SCALE
    predator = places[:, -1] if spare else None
    return BluesimLog(
        meta, period * np.arange(len(rows)), places[:, :count], quads[:, count : 2 * count] / SCALE, predator
    )


class BluesimWriter:
    """Writes the first group of fish, a row for each nominal decision."""

    def __init__(self, simulation: Simulation, prefix: Path) -> None:
        world = simulation.engine.world
        crew = next((crew for crew in simulation.engine.crews.values() if isinstance(crew.drive, Fins)), None)
        if crew is None or not isinstance(world.map, Tank):
            raise InputError("a Bluesim log needs fish in a tank. Try it on fish_dispersion.")
        self._simulation, self._crew, self._size = simulation, crew, 1000 * world.map.size
        self._predators = [each.group.rows.start for each in world.plugins_of(Predator) if each.group.count][:1]
        self._period = (crew.controller and crew.controller.params.period) or USUAL_PERIOD
        self._schedule, self._yaw = world.clock.at_rate(1 / self._period), world.bodies.pose[:, 2].copy()
        meta_path, data_path = _paths(prefix)
        try:
            if meta_path.exists():
                raise FileExistsError(17, "File exists")
            self._data = data_path.open("x", buffering=1)
        except OSError as error:
            raise InputError(f"{data_path}: cannot be made ({error.strerror}). Choose another prefix.") from None
        self._meta_path = meta_path
        self._write_meta()
        self._write_row()

    def _write_meta(self) -> None:
        crew, vision = (
            self._crew,
            next((each.params for each in self._crew.sensors.values() if isinstance(each, Vision)), None),
        )
        meta = {
            "Experiment": Path(self._simulation.engine.scenario.description.document.name).stem.removeprefix("fish_"),
            "Number of fishes": crew.group.count,
            "Simulation time [s]": self._simulation.time,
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
        self._meta_path.write_text(json.dumps(whole, indent=2))

    def after_step(self) -> None:
        self._yaw += (self._crew.world.bodies.pose[:, 2] - self._yaw + np.pi) % (2 * np.pi) - np.pi
        if self._schedule.due(self._simulation.steps):
            self._write_row()

    def _write_row(self) -> None:
        bodies, rows = self._crew.world.bodies, self._crew.group.rows
        places = np.column_stack([bodies.pose[:, :2], bodies.z, self._yaw]) * SCALE + (0, *self._size[1:], 0)
        planar = (bodies.twist[:, :2] @ [1, 1j]) * np.exp(1j * self._yaw)
        rates = np.column_stack([planar.real, planar.imag, bodies.climb, bodies.twist[:, 2]]) * SCALE + 0.0
        np.savetxt(
            self._data, np.vstack([places[rows], rates[rows], places[self._predators]]).reshape(1, -1), "%.2f", ","
        )

    def close(self) -> None:
        self._data.close()
        self._write_meta()
