"""Which of the state's arrays a recording follows."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from sim_node.core.errors import UnknownName, suggest
from sim_node.sensors.base import Sensor
from sim_node.sensors.route import Route
from sim_node.simulation.engine import Engine

BODY_TRACKS = ("pose", "z", "climb", "twist", "solid", "color", "contact")
DRIVE_TRACKS = ("output", "odom_pose", "odom_twist")
SENSOR_TRACKS = ("output/values", "output/tick", "output/fresh")
ROUTE_TRACKS = ("route", "waypoint", "goal", "done")


def readings_track(group: str, sensor: str) -> str:
    return f"{group}/sensors/{sensor}/output/values"


def _names_of(sensor: Sensor) -> tuple[str, str]:
    return sensor.name, f"{sensor.group.name}.{sensor.name}"


def chosen_sensors(engine: Engine, wanted: Collection[str] | None) -> list[Sensor]:
    """`wanted` holds names such as scan or robot.scan. None means all."""
    return [
        sensor
        for crew in engine.crews.values()
        for sensor in crew.sensors.values()
        if sensor.output.values.dtype.kind in "biufc" and (wanted is None or set(_names_of(sensor)) & set(wanted))
    ]


def check_sensor_names(engine: Engine, wanted: Collection[str] | None) -> None:
    known = {name: None for sensor in chosen_sensors(engine, None) for name in _names_of(sensor)}
    for name in wanted or ():
        if name not in known:
            raise UnknownName(f"there is no sensor '{name}' to record. {suggest(name, known)}")


def tracks_of(engine: Engine, sensors: Collection[Sensor]) -> dict[str, np.ndarray]:
    """The engine's own arrays, by their names in the state."""
    names = [f"bodies/{name}" for name in BODY_TRACKS]
    for crew in engine.crews.values():
        names += [f"{crew.drive.path}/{name}" for name in DRIVE_TRACKS]
        names += [f"{actuator.path}/input/value" for actuator in crew.actuators.values()]
    for sensor in sensors:
        own = (*SENSOR_TRACKS, *(ROUTE_TRACKS if isinstance(sensor, Route) else ()))
        names += [f"{sensor.path}/{name}" for name in own]
    arrays = engine.world.state.arrays
    return {name: arrays[name] for name in names if name in arrays}
