"""A controller test's file."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from sim_node.core.errors import InputError, SettingError, suggest
from sim_node.core.optional import require_ros
from sim_node.core.params import Count, Params, Positive, TopicName, validate
from sim_node.core.seeds import parse_seeds
from sim_node.io.documents import Document, read_document
from sim_node.io.files import AssetStore
from sim_node.ros.launch.processes import Process
from sim_node.ros.launch.robots import robots_in
from sim_node.ros.lockstep.library import NoLibrary, compiled_library
from sim_node.scenario.compile import compile_description
from sim_node.scenario.description import Description, check_version
from sim_node.simulation.api import Simulation
from sim_node.simulation.pictures import PICTURE_SIZE, draw_background
from sim_node.testing.expectations import EXPECTATIONS, Expectation

FORMAT_VERSION = 1


class NodeSettings(Params):
    command: list[str] = Field(
        min_length=1,
        description="The command that starts the node, as a list of words or as a line that is split as a shell would "
        "split it.",
    )
    per_robot: bool = Field(
        False, description="Whether the command is started once for each robot, in that robot's namespace."
    )
    parameters: dict[str, Any] = Field(
        default_factory=dict, description="The node's ROS parameters, which are added after --ros-args."
    )
    callback_cost: float = Field(
        0.0,
        ge=0,
        le=3600,
        description="The simulated seconds that each of its callbacks takes, in lockstep. They take none if absent.",
    )

    @field_validator("command", mode="before")
    @classmethod
    def _words(cls, command: Any) -> Any:
        if isinstance(command, list):
            return [str(word) for word in command]
        return shlex.split(command) if isinstance(command, str) else command


class ReadySettings(Params):
    topic: TopicName | None = Field(None, description="A topic that must have a publisher.")
    service: TopicName | None = Field(None, description="A service that must be offered.")
    action: TopicName | None = Field(None, description="An action that must be offered, by an active node.")
    node: TopicName | None = Field(None, description="A node that must exist, and be active if it has a lifecycle.")
    log: str | None = Field(None, min_length=1, description="Words that a node must have printed.")


class SuiteSettings(Params):
    version: Count = Field(FORMAT_VERSION, description="The version of the file format.")
    scenario: Any = Field(
        description="The scenario to test in, given as a built-in name, a path relative to this file, or a whole "
        "scenario."
    )
    set: dict[str, Any] = Field(
        default_factory=dict, description="Changes to the scenario, by dotted keys as for --set."
    )
    zones: dict[str, Any] = Field(default_factory=dict, description="Zones to add to the scenario.")
    faults: list[Any] = Field(default_factory=list, description="Faults to use in place of the scenario's.")
    nodes: list[NodeSettings] = Field(
        default_factory=list,
        description="The commands that start your nodes, which run in this file's folder. A test without any needs no "
        "ROS.",
    )
    ready: list[ReadySettings] = Field(
        default_factory=list, description="Conditions that must hold before the run begins."
    )
    timeline: list[Any] = Field(default_factory=list, description="Events to add to the scenario's timeline.")
    seeds: list[Count] | None = Field(
        None,
        min_length=1,
        description="The seeds to run, as a list or as ranges such as 0..19. The scenario's seed is used if absent.",
    )
    duration: Positive = Field(description="The length of each run, in simulated seconds.")
    lockstep: bool = Field(
        True,
        description="Whether the world waits for the nodes. With false it runs against the wall clock, and runs do not "
        "repeat.",
    )
    lockstep_timeout: Positive | None = Field(
        None,
        description="The wall time after which the world goes on without a node that does not wait, in seconds. If "
        "absent, it is 60, or 5 for the answer to a scan.",
    )
    speed: Annotated[Positive, Field(ge=0.01, le=100)] | None = Field(
        None,
        description="The highest speed, as a multiple of real time. If absent, there is no limit in lockstep, and "
        "otherwise it is 1.",
    )
    timeout: Positive | None = Field(
        None, description="The wall time after which `sim test` ends a run and fails it, in seconds."
    )
    startup_timeout: Positive = Field(
        30.0, description="The seconds that the nodes have to connect and be ready. In lockstep they are simulated."
    )
    expect: list[dict[str, Any]] = Field(
        min_length=1,
        description="What must be true for a run to pass. Each entry has a `type` from the sections below.",
    )

    @field_validator("seeds", mode="before")
    @classmethod
    def _ranges(cls, seeds: Any) -> Any:
        if isinstance(seeds, str):
            return parse_seeds(seeds)
        if isinstance(seeds, list):
            return [seed for each in seeds for seed in (parse_seeds(each) if ".." in str(each) else [each])]
        return [seeds] if type(seeds) is int else seeds

    @field_validator("ready", mode="before")
    @classmethod
    def _one_or_many(cls, ready: Any) -> Any:
        return [ready] if isinstance(ready, dict) else ready

    @field_validator("nodes", "expect", mode="before")
    @classmethod
    def _short_forms(cls, entries: Any, info: Any) -> Any:
        key = "command" if info.field_name == "nodes" else "type"
        if not isinstance(entries, list):
            return entries
        return [entry if isinstance(entry, dict) else {key: entry} for entry in entries]


class Suite:
    """A checked test: everything that can be wrong with the file shows before any process starts."""

    def __init__(
        self,
        source: str | os.PathLike | Mapping[str, Any],
        folder: Path | None = None,
        *,
        overrides: Mapping[str, Any] | None = None,
        duration: float | None = None,
        timeout: float | None = None,
    ) -> None:
        """`overrides` are dotted keys of the scenario, or nodes.N.parameters.NAME."""
        self._files = AssetStore()
        if isinstance(source, Mapping):
            self.document, self.folder = Document("the test", dict(source)), folder or Path.cwd()
            self.name = "test"
        else:
            path = (folder or Path()) / source
            self.document, self.folder, self.name = read_document(path, self._files), path.parent, path.stem
        check_version(self.document, FORMAT_VERSION)
        with self.document.blamed():
            self.settings = validate(SuiteSettings, self.document.data)
            for option, seconds in (("duration", duration), ("timeout", timeout)):
                if seconds is not None and not 0 < seconds <= 1e9:
                    raise InputError(f"--{option} is a number of seconds above 0, not {seconds}.")
                self.settings = self.settings.model_copy(update={option: seconds} if seconds else {})
            description = self._description()
            for key, value in (overrides or {}).items():
                self._override(description, key, value)
            self.scenario = compile_description(description)
            self.seeds = list(dict.fromkeys(self.settings.seeds or [self.scenario.settings.seed]))
            self.simulation = Simulation(self.scenario, self.seeds[0])
            self.expectations(self.simulation)
            self._check_needs_for_nodes()
        # Drawn once for all seeds, since it takes as long as a short run.
        self.background = draw_background(self.scenario, PICTURE_SIZE)

    def _override(self, description: Description, key: str, value: Any) -> None:
        if not key.startswith("nodes."):
            description.override(key, value)
        elif (own := re.fullmatch(r"nodes\.(\d{1,9})\.parameters\.(.+)", key)) and int(own[1]) < len(
            self.settings.nodes
        ):
            self.settings.nodes[int(own[1])].parameters[own[2]] = value
        else:
            raise InputError(
                f"{self.document.name}: --set {key}: should be nodes.N.parameters.NAME, for one of its nodes."
            )

    def _check_needs_for_nodes(self) -> None:
        if self.settings.nodes:
            return
        for index, event in enumerate(self.scenario.settings.timeline):
            if event.needs_ros:
                raise self.scenario.description.error(("timeline", index), "needs ROS, and so a test with `nodes`.")
        for key in ("ready", "speed"):
            if getattr(self.settings, key):
                raise SettingError((key,), "is for a test with `nodes`. Add some, or remove it.")

    def load_ros(self) -> None:
        """Do now what every run would do first, and refuse what only ROS can check."""
        if self.settings.nodes:
            require_ros("a test with nodes")
            from sim_node.ros.node import prepare_world

            prepare_world(self.simulation)
            if self.settings.lockstep:
                with contextlib.suppress(NoLibrary):
                    compiled_library()

    def ready_conditions(self) -> list[tuple[str, str]]:
        """Each as its kind and name. The servers that the timeline sends goals to are among them."""
        given = [each for block in self.settings.ready for each in block.model_dump(exclude_none=True).items()]
        servers = [("action", event.action.name) for event in self.scenario.settings.timeline if event.action]
        return list(dict.fromkeys([*given, *servers]))

    def _description(self) -> Description:
        settings, scenario = self.settings, self.settings.scenario
        if isinstance(scenario, Mapping):
            description = Description(Document(self.document.name, scenario), self.folder, self._files)
            description.note_origin((), self.document, ("scenario",))
        elif isinstance(scenario, str | os.PathLike):
            beside = self.folder / scenario
            description = Description.of(
                beside if self._files.is_file(beside) or beside.suffix else scenario, self._files
            )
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
        if settings.timeline and isinstance(own := description.data.get("timeline") or [], list):
            description.data["timeline"] = [*own, *settings.timeline]
            for index in range(len(settings.timeline)):
                description.note_origin(("timeline", len(own) + index), self.document, ("timeline", index))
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
            given = [word for key, value in node.parameters.items() for word in ("-p", f"{key}:={json.dumps(value)}")]
            ending = ["--ros-args", *given] if given else []
            if not node.per_robot:
                started.append(Process(f"node{index}", [*node.command, *ending], callback_cost=node.callback_cost))
            for robot in robots if node.per_robot else ():
                bound = robot.node(f"node{index}_{robot.names.name}", node.command)
                started.append(Process(bound.name, [*bound.full_command, *ending], callback_cost=node.callback_cost))
        return started
