"""Checks a description, loads its map and plug-ins, and makes Models from it."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from sim_node.core import limits
from sim_node.core.errors import InputError, KeyPath, SettingError, suggest
from sim_node.core.model import OBJECT, ROBOT, Body, GroupModel, Model, Roster
from sim_node.core.params import validate
from sim_node.drives.base import ForceDrive
from sim_node.maps.base import Map
from sim_node.maps.load import load_map
from sim_node.scenario.description import Description, Source
from sim_node.scenario.plugins import Chosen, choose
from sim_node.scenario.ros_checks import check_ros_names
from sim_node.scenario.schema import (
    GroupSettings,
    ObjectSettings,
    RosSettings,
    ScenarioSettings,
    bounding_radius,
)
from sim_node.world.placement import Start

ROBOT_COLORS = ("#2563eb", "#e11d48", "#059669", "#9333ea", "#0891b2", "#ca8a04")
OBJECT_COLOR = "#c08a4e"
# These are topics of every robot already.
RESERVED_SENSOR_NAMES = ("odom", "cmd_vel", "ground_truth", "tf", "tf_static", "robot_description")
# A map run without a scenario gets a robot for about this many square metres.
AREA_PER_DEFAULT_ROBOT = 3.0


@dataclass(frozen=True)
class Plan:
    """Everything needed to build one group, however many members it has."""

    kind: int
    body: Body
    count: int
    start: Start
    ros: RosSettings = field(default_factory=RosSettings)
    drive: Chosen | None = None
    sensors: Mapping[str, Chosen] = field(default_factory=dict)
    controller: Chosen | None = None
    observers: tuple[Chosen, ...] = ()


@dataclass(frozen=True)
class Scenario:
    description: Description
    settings: ScenarioSettings
    map: Map
    zones: Mapping[str, shapely.Geometry]
    plans: Mapping[str, Plan]
    observers: tuple[Chosen, ...]
    faults: tuple[Chosen, ...]

    def first_rosters(self) -> dict[str, Roster]:
        return {name: Roster(np.arange(plan.count), plan.count) for name, plan in self.plans.items()}

    def model(self, rosters: Mapping[str, Roster]) -> Model:
        groups, row = {}, 0
        for name, plan in self.plans.items():
            rows = slice(row, row + len(rosters[name].numbers))
            turns_on_spot = plan.drive is None or plan.drive.cls.turns_on_spot
            follows_target = plan.drive is not None and not issubclass(plan.drive.cls, ForceDrive)
            groups[name], row = (
                GroupModel(name, plan.kind, plan.body, rosters[name], rows, turns_on_spot, follows_target),
                rows.stop,
            )
        return Model(self.settings.step, self.settings.physics, groups)

    def with_group(self, name: str, group: Mapping[str, Any]) -> Scenario:
        """The same scenario, on the same loaded map, with one more group."""
        description = self.description.copy()
        description.data.setdefault("groups", {})[name] = dict(group)
        return _compile(description, self.map)


def load_scenario(source: Source, overrides: Mapping[str, Any] | None = None) -> Scenario:
    description = Description.of(source)
    for key, value in (overrides or {}).items():
        description.override(key, value)
    return compile_description(description)


def compile_description(description: Description) -> Scenario:
    scenario = _compile(description)
    if description.is_bare_map and not description.is_overridden(("groups", "robot", "count")):
        robots = description.data["groups"].get("robot", {})
        fitting = math.ceil(scenario.map.free_area / AREA_PER_DEFAULT_ROBOT)
        robots["count"] = len(robots.get("poses", ())) or min(robots.get("count", 1), fitting)
        return _compile(description, scenario.map)
    return scenario


def _compile(description: Description, loaded_map: Map | None = None) -> Scenario:
    with description.blamed():
        settings = validate(ScenarioSettings, description.resolved())
        check_ros_names(settings.groups)
        plans = _plans(settings, description)
        observers = _choose_each("observers", settings.observers, ("observers",), description)
        faults = _choose_each("faults", settings.faults, ("faults",), description)
        _check_fault_targets(faults, plans)
        world_map = loaded_map or load_map(settings.map, description.folder)
        zones = {**world_map.zones, **{name: zone.geometry() for name, zone in settings.zones.items()}}
        for start in (plan.start for plan in plans.values()):
            if start.zone is not None and start.zone not in zones:
                raise SettingError(
                    (*start.keys, "zone"), f"there is no zone '{start.zone}'. {suggest(start.zone, zones)}"
                )
    return Scenario(description, settings, world_map, zones, plans, observers, faults)


def _choose_each(kind: str, blocks: list[Any], keys: KeyPath, description: Description) -> tuple[Chosen, ...]:
    return tuple(choose(kind, block, (*keys, index), description.folder) for index, block in enumerate(blocks))


def _plans(settings: ScenarioSettings, description: Description) -> dict[str, Plan]:
    plans = {}
    for index, (name, group) in enumerate(settings.groups.items()):
        shared = _plan(group, ("groups", name), ROBOT, ROBOT_COLORS[index % len(ROBOT_COLORS)], settings)
        plans[name] = _with_plugins(shared, group, description)
    for name, objects in settings.objects.items():
        if name in plans:
            raise SettingError(("objects", name), "is also the name of a group of robots. Rename one of them.")
        plans[name] = _plan(objects, ("objects", name), OBJECT, OBJECT_COLOR, settings)
    if sum(plan.count for plan in plans.values()) > limits.BODIES:
        raise SettingError(("groups",), f"hold more than {limits.BODIES:,} bodies. Lower the counts.")
    return plans


def _plan(group: ObjectSettings, keys: KeyPath, kind: int, color: str, scenario: ScenarioSettings) -> Plan:
    given, radius = group.body, bounding_radius(group.body)
    red, green, blue = bytes.fromhex((given.color or color)[1:])
    usual_floor_friction = 1.0 if kind == ROBOT else 0.3
    body = Body(
        radius=radius,
        polygon=given.corners,
        height=given.height or radius,
        mass=given.mass,
        friction=given.friction,
        floor_friction=usual_floor_friction if given.floor_friction is None else given.floor_friction,
        restitution=given.restitution,
        damping=given.damping,
        rest_speed=given.rest_speed,
        static=given.static or (isinstance(group, GroupSettings) and group.ros.mirror is not None),
        color=(red, green, blue),
    )
    if scenario.physics == "kinematic" and not body.static:
        if kind == OBJECT:
            problem = "cannot be pushed in kinematic physics. Set `static: true`, or use `physics: dynamic`."
            raise SettingError((*keys, "body"), problem)
        if len(body.polygon):
            raise SettingError((*keys, "body"), "must be a disc in kinematic physics. Give a radius, or use dynamic.")
    return Plan(kind, body, group.members, Start(keys, np.array(group.poses, np.float64).reshape(-1, 3), group.zone))


def _with_plugins(plan: Plan, group: GroupSettings, description: Description) -> Plan:
    keys, folder = plan.start.keys, description.folder
    sensors = {}
    for name, block in group.sensors.items():
        if name in RESERVED_SENSOR_NAMES:
            raise SettingError((*keys, "sensors", name), "is a topic that every robot has. Choose another name.")
        if block is not None:
            sensors[name] = choose("sensors", block, (*keys, "sensors", name), folder)
            if plan.count * getattr(sensors[name].params, "beams", 1) > limits.READINGS:
                problem = f"makes more than {limits.READINGS:,} beams in all. Lower the beams or the count."
                raise SettingError((*keys, "sensors", name), problem)
    controller = group.controller
    return dataclasses.replace(
        plan,
        ros=group.ros,
        drive=choose("drives", {"type": "differential", **group.drive}, (*keys, "drive"), folder),
        sensors=sensors,
        controller=None if controller is None else choose("controllers", controller, (*keys, "controller"), folder),
        observers=_choose_each("observers", group.observers, (*keys, "observers"), description),
    )


def strikes(fault: Chosen, group: str) -> bool:
    """Whether a fault names this group, one of its robots, or nobody in particular."""
    return fault.params.robot in (None, group) or fault.params.robot.rpartition("_")[0] == group


def _check_fault_targets(faults: tuple[Chosen, ...], plans: Mapping[str, Plan]) -> None:
    counts = {name: plan.count for name, plan in plans.items() if plan.kind == ROBOT}
    for fault in faults:
        target = fault.params.robot
        group, _, number = (target or "").rpartition("_")
        if target not in (None, *counts) and not (number.isdigit() and int(number) < counts.get(group, 0)):
            known = [
                *counts,
                *(f"{name}_{n}" for name, count in counts.items() for n in range(min(count, 100))),
            ]
            raise SettingError((*fault.keys, "robot"), f"there is no robot '{target}'. {suggest(target, known)}")


def checked_seed(seed: object) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"a seed is a whole number from 0 up, not {seed!r}.")
    return int(seed)
