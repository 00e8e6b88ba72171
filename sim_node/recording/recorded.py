"""Plays a recording back into an engine that is never stepped."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sim_node.core.archive import Damaged, Misfit
from sim_node.core.workers import Workers
from sim_node.recording.folder import Folder
from sim_node.recording.format import Layout
from sim_node.recording.loader import Recording
from sim_node.recording.parts import StoredPart, Track
from sim_node.recording.playback import Command, Playback
from sim_node.recording.stand_ins import ONLY_STAND_INS
from sim_node.recording.tracks import chosen_sensors, readings_track, tracks_of
from sim_node.scenario import packing
from sim_node.scenario.compile import Scenario
from sim_node.simulation.engine import Engine
from sim_node.simulation.snapshots import check_motion, check_route
from sim_node.simulation.zone_watch import ZoneEvent


class RecordedPlayback(Playback):
    def __init__(self, folder: str | os.PathLike) -> None:
        self._folder = Folder(folder)
        self._recording = Recording(self._folder)
        self.title, self.times = Path(self._folder.manifest.scenario.name).stem, self._recording.time
        self._parts = [part for part in self._folder.parts if len(part.steps)]
        self._firsts = np.cumsum([0, *(len(part.steps) for part in self._parts)])
        self._recorded = {name for part in self._parts for name in part.track_names}
        self._scenario = functools.lru_cache(8)(self._load_scenario)
        self._layout: Layout | None = None
        self._part: StoredPart | None = None

    def _load_scenario(self, stage: str) -> Scenario:
        folder = self._folder
        with packing.unpacking(folder.stage(stage), folder.read_file, ONLY_STAND_INS, folder.path) as scenario:
            pass
        scenario.shelf.sealed = True
        return scenario

    def _load(self, part: StoredPart) -> None:
        self._part = None
        if part.layout != self._layout:
            scenario = self._scenario(part.layout.stage)
            packing.check_rosters(part.rosters, scenario, part.path)
            self._engine, self._layout = Engine(scenario, part.rosters, 0, Workers(1)), part.layout
        arrays = tracks_of(self._engine, chosen_sensors(self._engine, None))
        if "bodies/pose" not in part.track_names:
            raise Damaged(part.path, "it lacks the poses")
        self._tracks: list[tuple[np.ndarray, Track]] = []
        for name, track in part.tracks(arrays.keys() & part.track_names).items():
            array = arrays[name]
            if (track.stored.shape[1:], track.stored.dtype) != (array.shape, array.dtype):
                raise Misfit(part.path, f"{name} holds {track.stored.dtype} {track.stored.shape[1:]}")
            check_motion(name, track.stored, part.path)
            self._tracks.append((array, track))
        self._part = part

    def seek(self, frame: int) -> Engine:
        number = int(np.searchsorted(self._firsts, frame, "right")) - 1
        part, index = self._parts[number], frame - int(self._firsts[number])
        if part is not self._part:
            self._load(part)
        for array, (stored, taken) in self._tracks:
            array[...] = stored[taken[index]]
        world = self._engine.world
        world.clock.tick = int(part.ticks[index])
        world.displaced()
        for plugin in world.plugins:
            check_route(plugin, part.path)
        return self._engine

    def metrics(self) -> dict[str, np.ndarray]:
        return self._recording.metrics()

    def has_readings(self, group: str, sensor: str) -> bool:
        return readings_track(group, sensor) in self._recorded

    def commands(self) -> Iterator[Command]:
        for change in self._recording.changes():
            if change["kind"] in ("command", "set"):
                yield Command(
                    change["time"], change["group"], change["robots"], change["values"], change.get("actuator")
                )

    def events(self) -> Iterator[tuple[float, ZoneEvent]]:
        seconds = self._folder.clock.seconds
        return ((seconds(step), event) for part in self._folder.parts for step, event in part.events())
