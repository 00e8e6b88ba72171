"""A controller test's file."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from sim_node.core.documents import Document, read_document
from sim_node.core.errors import SettingError, suggest
from sim_node.core.files import is_file
from sim_node.core.params import Count, Params, Positive, validate
from sim_node.launching.processes import Process
from sim_node.launching.robots import robots_in
from sim_node.runtime.lockstep import DEFAULT_TIMEOUT
from sim_node.scenario.compile import compile_description
from sim_node.scenario.description import Description, check_version
from sim_node.simulation.api import Simulation
from sim_node.testing.expectations import EXPECTATIONS, Expectation

FORMAT_VERSION = 1


class NodeSettings(Params):
    command: list[str] = Field(min_length=1, description="A line, split as a shell would, or a list of words.")
    per_robot: bool = Field(False, description="Start it for each robot, namespaced and with use_sim_time.")

    @field_validator("command", mode="before")
    @classmethod
    def _words(cls, command: Any) -> Any:
        if isinstance(command, list):
            return [str(word) for word in command]
        return shlex.split(command) if isinstance(command, str) else command


class SuiteSettings(Params):
    version: Count = Field(FORMAT_VERSION, description="Of the file format.")
    scenario: Any = Field(description="A built-in name, a path relative to this file, or a whole scenario.")
    set: dict[str, Any] = Field(default_factory=dict, description="Dotted keys of the scenario, as for --set.")
    zones: dict[str, Any] = Field(default_factory=dict, description="Zones to add to the scenario.")
    faults: list[Any] = Field(default_factory=list, description="Faults, in place of the scenario's.")
    nodes: list[NodeSettings] = Field(
        default_factory=list, description="Commands, run in this file's folder. With none, no ROS is needed."
    )
    seeds: list[Count] | None = Field(None, min_length=1, description="One run each; the scenario's if absent.")
    duration: Positive = Field(description="Simulated seconds of each run.")
    lockstep: bool = Field(True, description="false runs in real time, which suits timer-driven nodes.")
    lockstep_timeout: Positive = Field(DEFAULT_TIMEOUT, description="Wall seconds to answer a scan.")
    startup_timeout: Positive = Field(30.0, description="Wall seconds for the nodes to connect.")
    expect: list[dict[str, Any]] = Field(min_length=1, description="Expectations, each with a `type`.")

    @field_validator("nodes", "expect", mode="before")
    @classmethod
    def _short_forms(cls, entries: Any, info: Any) -> Any:
        key = "command" if info.field_name == "nodes" else "type"
        if not isinstance(entries, list):
            return entries
        return [entry if isinstance(entry, dict) else {key: entry} for entry in entries]


class Suite:
    """A checked test: everything that can be wrong with the file shows before any process starts."""

    def __init__(self, source: str | os.PathLike | Mapping[str, Any], folder: Path | None = None) -> None:
        if isinstance(source, Mapping):
            self.document, self.folder = Document("the test", dict(source)), folder or Path.cwd()
            self.name = "test"
        else:
            path = (folder or Path()) / source
            self.document, self.folder, self.name = read_document(path), path.parent, path.stem
        check_version(self.document, FORMAT_VERSION)
        with self.document.blamed():
            self.settings = validate(SuiteSettings, self.document.data)
            self.scenario = compile_description(self._description())
            self.seeds = self.settings.seeds or [self.scenario.settings.seed]
            self.expectations(Simulation(self.scenario, self.seeds[0]))

    def _description(self) -> Description:
        settings, scenario = self.settings, self.settings.scenario
        if isinstance(scenario, Mapping):
            description = Description(Document(self.document.name, scenario), self.folder)
            description.note_origin((), self.document, ("scenario",))
        elif isinstance(scenario, str | os.PathLike):
            beside = self.folder / scenario
            description = Description.of(beside if is_file(beside) or beside.suffix else scenario)
        else:
            raise SettingError(("scenario",), "should be a name, a path or a block of settings.")
        if settings.nodes and isinstance(groups := description.data.get("groups"), dict) and groups:
            # The nodes under test drive the robots; a controller in process would hide their faults.
            description.override(f"groups.{'robot' if 'robot' in groups else next(iter(groups))}.controller", None)
        additions = [(key, value, ("set", key)) for key, value in settings.set.items()]
        additions += [(f"zones.{name}", zone, ("zones", name)) for name, zone in settings.zones.items()]
        for key, value, place in [
            *additions,
            *([("faults", settings.faults, ("faults",))] if settings.faults else []),
        ]:
            description.note_origin(description.override(key, value, self.folder), self.document, place)
        return description

    def expectations(self, simulation: Simulation) -> list[Expectation]:
        made = []
        for index, block in enumerate(self.settings.expect):
            keys, settings = ("expect", index), dict(block)
            kind = str(settings.pop("type", ""))
            if kind not in EXPECTATIONS:
                raise SettingError((*keys, "type"), f"unknown expectation '{kind}'. {suggest(kind, EXPECTATIONS)}")
            params = validate(EXPECTATIONS[kind].Params, settings, keys)
            try:
                made.append(EXPECTATIONS[kind](params, simulation))
            except SettingError as error:
                raise SettingError((*keys, *error.keys), error.problem) from None
        return made

    def processes(self) -> list[Process]:
        robots = [robot for robot in robots_in(self.scenario) if not (robot.plan.controller or robot.plan.ros.mirror)]
        started = []
        for index, node in enumerate(self.settings.nodes):
            if node.per_robot:
                bound = [robot.node(f"node{index}_{robot.names.name}", node.command) for robot in robots]
                started += [Process(each.name, each.full_command) for each in bound]
            else:
                started.append(Process(f"node{index}", node.command))
        return started
