"""Steps neighbouring groups that are alike as one, since a call for each costs more than a robot or two.

Each group keeps its own plug-ins and names, but its arrays are rows of the pool's. No result changes.
"""

from __future__ import annotations

import dataclasses
import itertools
from typing import Any

import numpy as np

from sim_node.core.model import GroupModel
from sim_node.engine.world import World
from sim_node.plugins.base import PluginSpec
from sim_node.plugins.sensors.base import RaySensor
from sim_node.scenario.compile import Scenario
from sim_node.scenario.plugins import built_in_name
from sim_node.simulation.group_runtime import GroupRuntime

MIN_GROUPS = 4
# Each group's random numbers come from a stream with its own name, so a group with any of these stays alone.
RANDOM_SETTINGS = ("noise", "dropout", "false_hits", "gyro_noise", "acceleration_noise", "jitter", "drift")
# So does one with any of these, which may be drawn from a range or have plug-ins of their own.
IMPERFECTIONS = (
    *("motors", "odometry", "latency", "stamp_latency", "spinning"),
    *("noise_per_metre", "gyro_bias", "gyro_drift", "acceleration_drift"),
)


def _can_pool(spec: PluginSpec) -> bool:
    fields = type(spec.params).model_fields
    keys = [key for key in (*RANDOM_SETTINGS, *IMPERFECTIONS) if key in fields]
    is_random = any(getattr(spec.params, key) != fields[key].default for key in keys)
    return spec.many_worlds and bool(built_in_name(spec.cls)) and not is_random


def _likeness(scenario: Scenario, name: str) -> Any:
    """Equal for groups that can share a pool."""
    plan = scenario.plans[name]
    specs = [*filter(None, [plan.drive, plan.controller]), *plan.sensors.values()]
    if not plan.drive or plan.actuators or not all(map(_can_pool, specs)):
        return name
    shape = plan.body.radius, plan.body.polygon.tobytes(), plan.body.bottom, plan.body.height, plan.ros.base_height
    return shape, list(plan.sensors), [(spec.cls, spec.params) for spec in specs]


def find_pools(scenario: Scenario, world: World) -> dict[str, list[GroupModel]]:
    """Each pool's groups, by the name of the first."""
    groups = world.model.groups
    if len(groups) < MIN_GROUPS or scenario.faults or world.model.worlds > 1:
        return {}
    runs = (list(run) for _, run in itertools.groupby(groups.values(), lambda group: _likeness(scenario, group.name)))
    return {run[0].name: run for run in runs if len(run) >= MIN_GROUPS}


def build_pool(scenario: Scenario, world: World, groups: list[GroupModel]) -> tuple[GroupRuntime, list[GroupRuntime]]:
    """The runtime that steps them all, and each group's own."""
    first, plugins, rows = groups[0], len(world.plugins), slice(groups[0].rows.start, groups[-1].rows.stop)
    roster = dataclasses.replace(first.roster, numbers=np.arange(rows.stop - rows.start))
    with world.state.apart() as arrays:
        pool = GroupRuntime(world, dataclasses.replace(first, roster=roster, rows=rows), scenario)
    del world.plugins[plugins:]
    pool.link()
    runtimes = []
    for group in groups:
        own = slice(group.rows.start - rows.start, group.rows.stop - rows.start)
        with world.state.using({group.name + name[len(first.name) :]: array[own] for name, array in arrays.items()}):
            runtimes.append(GroupRuntime(world, group, scenario))
        for name, sensor in runtimes[-1].sensors.items():
            if isinstance(sensor, RaySensor) and isinstance(shared := pool.sensors[name], RaySensor):
                sensor.pool = shared
    return pool, runtimes
