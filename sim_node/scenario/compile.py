"""Checks a description, loads its map and plug-ins, and makes Models from it."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from sim_node.core import files, limits
from sim_node.core.errors import InputError, SettingError, check_known, suggest
from sim_node.core.model import ROBOT, GroupModel, Model, Roster
from sim_node.core.params import rgb, validate
from sim_node.drives.base import ForceDrive
from sim_node.maps.base import Map, Route
from sim_node.maps.floor import Floor
from sim_node.maps.load import load_map
from sim_node.maps.tank import Tank
from sim_node.scenario.description import Description, Source
from sim_node.scenario.model_files import read_model_files
from sim_node.scenario.plans import Plan, choose_each, make_plans
from sim_node.scenario.plugins import Chosen
from sim_node.scenario.ros_checks import check_ros_names
from sim_node.scenario.schema import ScenarioSettings
from sim_node.scenario.timeline import check_timeline
from sim_node.scenario.trust import Trust, trusting
from sim_node.world.world import Surroundings

# A map run without a scenario gets a robot for about this many square metres.
AREA_PER_DEFAULT_ROBOT = 3.0


@dataclass(frozen=True)
class Scenario:
    description: Description
    settings: ScenarioSettings
    surroundings: Surroundings
    plans: Mapping[str, Plan]
    observers: tuple[Chosen, ...]
    faults: tuple[Chosen, ...]
    shelf: files.Shelf  # every file that it and its plug-ins have read
    trust: Trust | None  # set if it came out of a snapshot or a recording, and so may not import at will

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Inside, files read as they did when this was loaded, even if they have since changed or gone."""
        with files.keeping(self.shelf), trusting(self.trust):
            yield

    @property
    def map(self) -> Map:
        return self.surroundings.map

    @property
    def zones(self) -> Mapping[str, shapely.Geometry]:
        return self.surroundings.zones

    def classes(self) -> set[type]:
        """Those of all its plug-ins."""
        chosen: list[Chosen | None] = [*self.observers, *self.faults]
        for plan in self.plans.values():
            chosen += [plan.drive, plan.controller, *plan.sensors.values(), *plan.actuators.values(), *plan.observers]
        return {each.cls for each in chosen if each}

    def first_rosters(self) -> dict[str, Roster]:
        return {
            name: Roster(np.arange(plan.count), plan.count, dict(enumerate(plan.names[: plan.count])))
            for name, plan in self.plans.items()
        }

    def model(self, rosters: Mapping[str, Roster]) -> Model:
        groups, row = {}, 0
        for name, plan in self.plans.items():
            rows = slice(row, row + len(rosters[name].numbers))
            turns_on_spot = plan.drive is None or plan.drive.cls.turns_on_spot
            follows_target = plan.drive is not None and not issubclass(plan.drive.cls, ForceDrive)
            groups[name] = GroupModel(name, plan.kind, plan.body, rosters[name], rows, turns_on_spot, follows_target)
            row = rows.stop
        return Model(self.settings.step, self.settings.physics, groups)

    def with_entry(self, section: str, name: str, settings: Mapping[str, Any] | None) -> Scenario:
        """The same scenario, on the same loaded map, with a group, objects or a zone added, changed or removed."""
        description = self.description.copy()
        entries = description.data[section] = description.data.get(section) or {}
        if settings is None:
            del entries[name]
        else:
            entries[name] = dict(settings)
        return _compile(description, self.shelf, self.trust, self.map)

    def with_data(self, data: dict[str, Any]) -> Scenario:
        """Other settings on the same loaded map."""
        description = self.description.copy()
        description.data = data
        return _compile(description, self.shelf, self.trust, self.map)


def load_scenario(source: Source, overrides: Mapping[str, Any] | None = None) -> Scenario:
    description = Description.of(source)
    for key, value in (overrides or {}).items():
        description.override(key, value)
    return compile_description(description)


def compile_description(
    description: Description, shelf: files.Shelf | None = None, trust: Trust | None = None
) -> Scenario:
    scenario = _compile(description, shelf or files.Shelf(os.getcwd()), trust)
    # What was stored has been checked, and may have lost a group since.
    if (timeline := scenario.settings.timeline) and not trust:
        names = [name for group, roster in scenario.first_rosters().items() for name in roster.names_in(group)]
        with description.blamed():
            check_timeline(timeline, scenario.plans, names)
    if not description.is_bare_map:
        return scenario
    groups = description.data["groups"]
    if "robot" in groups and not description.is_overridden(("groups", "robot", "count")):
        fitting = math.ceil(scenario.map.free_area / AREA_PER_DEFAULT_ROBOT)
        groups["robot"]["count"] = len(groups["robot"].get("poses", ())) or min(
            groups["robot"].get("count", 1), fitting
        )
    return _compile(description, scenario.shelf, trust, scenario.map)


def _compile(
    description: Description, shelf: files.Shelf, trust: Trust | None, loaded_map: Map | None = None
) -> Scenario:
    with description.blamed(), files.keeping(shelf), trusting(trust):
        settings = validate(ScenarioSettings, description.resolved(), (), description.folders)
        check_ros_names(settings.groups)
        surroundings = _surroundings(settings, loaded_map or _load_map(settings, description))
        plans = make_plans(settings, surroundings, description.folders)
        if description.is_bare_map and "people" in plans and not plans["people"].count:
            del plans["people"]
        if sum(plan.count for plan in plans.values()) > limits.BODIES:
            raise SettingError(("groups",), f"hold more than {limits.BODIES:,} bodies. Lower the counts.")
        observers = choose_each("observers", settings.observers, ("observers",), description.folders)
        faults = choose_each("faults", settings.faults, ("faults",), description.folders)
        _check_fault_targets(faults, plans)
        for model in {plan.body.model for plan in plans.values() if plan.body.model}:
            read_model_files(Path(model))
    return Scenario(description, settings, surroundings, plans, observers, faults, shelf, trust)


def _load_map(settings: ScenarioSettings, description: Description) -> Map:
    if settings.physics == "aquatic":
        if settings.map or not settings.tank:
            raise SettingError(("physics",), "aquatic needs a `tank` and no `map`, as in tank: {box: [2, 2, 1]}.")
        return Tank(settings.tank)
    if settings.tank:
        raise SettingError(("tank",), "needs `physics: aquatic`.")
    if not settings.map:
        raise SettingError(("map",), "is missing. Add it, as in `map: arena`.")
    return load_map(settings.map, description.folder_of(settings.map.file or ""))


def _surroundings(settings: ScenarioSettings, world_map: Map) -> Surroundings:
    zones = {**world_map.zones, **{name: zone.geometry() for name, zone in settings.zones.items()}}
    routes = list(world_map.routes)
    for index, route in enumerate(settings.routes):
        for key, zone in (("spawn", route.spawn), ("goal", route.goal)):
            check_known(("routes", index, key), "zone", zone, zones)
        waypoints = np.array(route.waypoints, np.float64)
        if not (in_the_open := world_map.is_open(waypoints)).all():
            place = ("routes", index, "waypoints", int(in_the_open.argmin()))
            raise SettingError(place, "is inside a wall or off the map. Move it.")
        routes.append(Route(route.kind, waypoints, route.spawn, route.goal))
    paint = [(zones[name], rgb(zone.color)) for name, zone in settings.zones.items() if zone.color]
    return Surroundings(world_map, zones, routes, Floor(settings.floor, world_map.bounds, paint))


def strikes(fault: Chosen, group: str, plan: Plan) -> bool:
    """Whether a fault names this group, one of its robots, or no robot in particular."""
    target = fault.params.robot
    if target is None:
        return plan.kind == ROBOT
    return target in (group, *plan.names) or target.rpartition("_")[0] == group


def _check_fault_targets(faults: tuple[Chosen, ...], plans: Mapping[str, Plan]) -> None:
    counts = {name: plan.count for name, plan in plans.items() if plan.drive}
    given = [name for group in counts for name in plans[group].names]
    for fault in faults:
        target = fault.params.robot
        group, _, number = (target or "").rpartition("_")
        if target not in (None, *counts, *given) and not (number.isdigit() and int(number) < counts.get(group, 0)):
            known = [*counts, *(f"{name}_{n}" for name, count in counts.items() for n in range(min(count, 100)))]
            raise SettingError((*fault.keys, "robot"), f"there is no robot '{target}'. {suggest(target, known)}")


def checked_seed(seed: object) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"a seed is a whole number from 0 up, not {seed!r}.")
    return int(seed)
