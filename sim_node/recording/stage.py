"""A stage is what playback needs of a scenario: its map and bodies, and what its plug-ins declare. It runs no code."""

from __future__ import annotations

import copy
import dataclasses
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from sim_node.core import limits
from sim_node.core.errors import SettingError, dotted
from sim_node.core.params import Count, Name, Params, Rate, validate
from sim_node.io.archive import Damaged, parse_index
from sim_node.io.files import DISK
from sim_node.plugins.base import PluginSpec
from sim_node.plugins.info import ActuatorInfo, Column, DriveInfo, FleetInfo, SensorInfo
from sim_node.recording import format
from sim_node.recording.folder import RecordingFolder
from sim_node.scenario import packing
from sim_node.scenario.compile import Scenario
from sim_node.scenario.packing import PackedScenario, as_plain_data
from sim_node.scenario.plugins import built_in_name
from sim_node.scenario.trust import Trust
from sim_node.simulation.view import WorldView

_NUMBER_TYPE = r"^(bool|u?int(8|16|32|64)|float(16|32|64|128)|complex(64|128|256))$"


class _StoredStage(Params):
    scenario: PackedScenario  # without plug-ins, but for our own drives
    fleets: dict[Name, dict[str, Any]]  # each is a FleetInfo
    predators: list[Name]
    own_drives: list[Name]  # the groups whose drive is a user's, and so is missing from the scenario
    main_metrics: list[str] = Field(default_factory=list)


class _Outputs(Params):
    """What playback makes arrays and file names from."""

    sensors: dict[
        Name, tuple[Annotated[list[Count], Field(max_length=16)], Annotated[str, Field(pattern=_NUMBER_TYPE)]]
    ]
    actuators: list[Name]


@dataclass(frozen=True)
class Stage:
    scenario: Scenario
    fleets: Mapping[str, FleetInfo]
    predators: list[str]
    own_drives: list[str]
    main_metrics: list[str]


def stored_stage(view: WorldView, packed: PackedScenario) -> bytes:
    """`packed` is the view's scenario."""
    data, fleets, own_drives = copy.deepcopy(packed.data), {}, []
    data.update(observers=[], faults=[], timeline=[])
    for name, plan in view.scenario.plans.items():
        section = data["groups" if plan.drive else "objects"]
        group = section[name] = {**(section[name] or {}), "count": plan.count, "observers": []}
        if plan.drive:
            drive, info = _built_in_drive(plan.drive, group.get("drive") or {}), view.fleets[name].info
            group.update(drive=drive or {}, sensors={}, actuators={}, controller=None)
            own_drives += [name] * (drive is None)
            numeric = {own: each for own, each in info.sensors.items() if re.match(_NUMBER_TYPE, each.dtype)}
            fleets[name] = as_plain_data(dataclasses.asdict(dataclasses.replace(info, sensors=numeric)), str)
    stage = _StoredStage.model_construct(
        scenario=packed.model_copy(update={"data": data}),
        fleets=fleets,
        predators=list(view.predators),
        own_drives=own_drives,
        main_metrics=view.scenario.main_metrics,
    )
    return json.dumps(stage.model_dump()).encode()


def _built_in_drive(spec: PluginSpec, block: dict[str, Any]) -> dict[str, Any] | None:
    """The settings of the built-in drive that makes the same twists of the same commands, if one does."""
    ours: Any = next((cls for cls in spec.cls.__mro__ if built_in_name(cls)), None)
    if ours is None or getattr(spec.cls.to_twist, "__func__", None) is not ours.to_twist.__func__:
        return None
    if ours is not spec.cls:
        # A subclass may have other defaults, so its settings are spelled out.
        block = as_plain_data(
            spec.params.model_dump(include=set(ours.Params.model_fields), by_alias=True, exclude_none=True), str
        )
    return {**block, "type": built_in_name(ours)}


def read_stage(folder: RecordingFolder, sha: str) -> Stage:
    path = folder.path / format.stage_name(sha)
    data = parse_index(DISK.read_bytes(path, limits.INDEX_BYTES), path)
    try:
        if folder.manifest.version == 1:
            stage = _from_version_1(folder, validate(PackedScenario, data))
        else:
            stored = validate(_StoredStage, data)
            fleets = TypeAdapter(dict[str, FleetInfo]).validate_python(stored.fleets)
            scenario = _unpacked(folder, stored.scenario)
            stage = Stage(scenario, fleets, stored.predators, stored.own_drives, stored.main_metrics)
        for fleet in stage.fleets.values():
            sensors = {name: (each.shape, each.dtype) for name, each in fleet.sensors.items()}
            validate(_Outputs, {"sensors": sensors, "actuators": list(fleet.actuators)})
    except SettingError as error:
        raise Damaged(path, str(error)) from None
    except ValidationError as error:
        raise Damaged(path, f"{dotted(error.errors()[0]['loc'])}: {error.errors()[0]['msg']}") from None
    if list(stage.fleets) != list(stage.scenario.robots):
        raise Damaged(path, "it does not describe the groups of its scenario")
    return stage


def _unpacked(folder: RecordingFolder, packed: PackedScenario) -> Scenario:
    with packing.unpacking(packed, folder.read_file, Trust.of(()), folder.path) as scenario:
        pass
    scenario.files.sealed = True
    return scenario


class _Recorded(Params):
    """In version 1, such a block stands for a plug-in of the user's."""

    type: str
    command_fields: list[Annotated[str, Field(pattern=r"^[^.]+$")]] = Field(default_factory=list)
    shape: tuple[Count, ...] = ()
    dtype: str = "float64"
    rate: Rate | None = None
    best_effort: bool = False


def _from_version_1(folder: RecordingFolder, packed: PackedScenario) -> Stage:
    """It holds our own plug-ins, which can describe themselves."""

    def take_recorded(holder: Any, names: Any = None) -> dict[str, _Recorded]:
        blocks = {name: holder.get(name) for name in names or holder} if isinstance(holder, dict) else {}
        found = [
            name
            for name, each in blocks.items()
            if isinstance(each, dict) and str(each.get("type")).startswith("recorded:")
        ]
        return {name: validate(_Recorded, holder.pop(name)) for name in found}

    groups = packed.data.get("groups")
    recorded = {
        name: (
            take_recorded(group, ["drive"]),
            take_recorded(group.get("sensors")),
            take_recorded(group.get("actuators")),
        )
        for name, group in (groups.items() if isinstance(groups, dict) else ())
        if isinstance(group, dict)
    }
    scenario, fleets = _unpacked(folder, packed), {}
    for name in scenario.robots:
        info, (drive, sensors, actuators) = scenario.fleet_info(name), recorded.get(name, ({}, {}, {}))
        described = {
            own: SensorInfo(shape=each.shape, dtype=each.dtype, rate=each.rate, best_effort=each.best_effort)
            for own, each in sensors.items()
        }
        fleets[name] = dataclasses.replace(
            info,
            drive=DriveInfo([*map(Column, drive["drive"].command_fields)]) if drive else info.drive,
            sensors={**info.sensors, **described},
            actuators={**info.actuators, **{own: ActuatorInfo(each.shape) for own, each in actuators.items()}},
        )
    own_drives = [name for name, (drive, *_) in recorded.items() if drive]
    return Stage(scenario, fleets, scenario.predators, own_drives, scenario.main_metrics)
