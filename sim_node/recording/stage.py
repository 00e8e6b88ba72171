"""A stage is the scenario without any code of the user's, so that looking at a recording runs none."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any

import numpy as np

from sim_node.core.errors import InputError, SimError
from sim_node.recording.stand_ins import ONLY_STAND_INS, STAND_INS
from sim_node.recording.tracks import chosen_sensors, tracks_of
from sim_node.scenario.packing import PackedScenario, as_plain_data, built_in_name
from sim_node.scenario.plugins import Chosen
from sim_node.sensors.base import RaySensor
from sim_node.simulation.crew import Crew
from sim_node.simulation.engine import Engine

# What may stay, from most to least. Our own plug-ins may depend on one that has gone, and then go too.
_ATTEMPTS: tuple[tuple[type, ...], ...] = ((object,), (RaySensor,), ())


def stage_of(engine: Engine, packed: PackedScenario) -> PackedScenario:
    """`packed` is the engine's scenario."""
    if all(map(built_in_name, engine.scenario.classes())):
        return packed
    scenario = dataclasses.replace(engine.scenario, trust=ONLY_STAND_INS)
    problem = "its arrays are not the usual ones"
    for kept in _ATTEMPTS:
        data = _data_with(engine, packed.data, kept)
        try:
            stage = Engine(scenario.with_data(data), engine.rosters, 0, engine.world.workers)
        except SimError as error:
            problem = str(error).rstrip(".")
            continue
        if _holds(stage, engine):
            return packed.model_copy(update={"data": data})
    raise InputError(f"{packed.name}: cannot be recorded: {problem}. Give the plug-ins arrays of plain numbers.")


def _holds(stage: Engine, engine: Engine) -> bool:
    room, tracks = (tracks_of(each, chosen_sensors(each, None)) for each in (stage, engine))
    return all(
        (room[name].shape, room[name].dtype) == (tracks[name].shape, tracks[name].dtype)
        for name in room.keys() & tracks
    )


def _data_with(engine: Engine, data: dict[str, Any], kept: tuple[type, ...]) -> dict[str, Any]:
    def ours(blocks: list[Any] | None, chosen: tuple[Chosen, ...]) -> list[Any]:
        return [
            block for block, each in zip(blocks or (), chosen) if built_in_name(each.cls) and issubclass(each.cls, kept)
        ]

    data, scenario = copy.deepcopy(data), engine.scenario
    data["observers"] = ours(data.get("observers"), scenario.observers)
    data["faults"] = ours(data.get("faults"), scenario.faults)
    for name, plan in scenario.plans.items():
        section = data["groups" if plan.drive else "objects"]
        group = section[name] = {**(section[name] or {}), "count": plan.count}
        group["observers"] = ours(group.get("observers"), plan.observers)
        if plan.controller and not ours([group["controller"]], (plan.controller,)):
            group["controller"] = None
        if plan.drive:
            _replace_parts(group, engine.crews[name], kept)
    return data


def _replace_parts(group: dict[str, Any], crew: Crew, kept: tuple[type, ...]) -> None:
    drive, sensor, actuator = STAND_INS
    plan = crew.plan
    assert plan.drive
    group["drive"] = _nearest(plan.drive, group.get("drive"), kept) or {
        "type": drive,
        "command_fields": list(crew.drive.command_fields),
    }
    group["sensors"] = {
        name: _nearest(chosen, group["sensors"][name], kept)
        or {"type": sensor, "rate": chosen.params.rate, "best_effort": chosen.params.best_effort, **_row(values)}
        for name, chosen in plan.sensors.items()
        if (values := crew.sensors[name].output.values).dtype.kind in "biufc"
    }
    group["actuators"] = {
        name: _nearest(chosen, group["actuators"][name], kept) or {"type": actuator, **_row(crew.actuators[name].value)}
        for name, chosen in plan.actuators.items()
    }


def _row(array: np.ndarray) -> dict[str, Any]:
    return {"shape": list(array.shape[1:]), "dtype": array.dtype.name}


def _nearest(chosen: Chosen, block: dict[str, Any] | None, kept: tuple[type, ...]) -> dict[str, Any] | None:
    """The block for the built-in plug-in that this one is, or is derived from."""
    ours: Any = next((cls for cls in chosen.cls.__mro__ if built_in_name(cls)), None)
    if ours is None or not issubclass(ours, kept):
        return None
    if ours is not chosen.cls:
        # A subclass may have other defaults, so its settings are spelled out.
        settings = chosen.params.model_dump(include=set(ours.Params.model_fields), by_alias=True, exclude_none=True)
        block = as_plain_data(settings, str)
    return {**(block or {}), "type": built_in_name(ours)}
