"""Which of the state's arrays a recording follows."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from sim_node.core.errors import UnknownName, suggest
from sim_node.plugins.tasks.base import TASK_ARRAYS
from sim_node.simulation.view import SensorView, WorldView

BODY_TRACKS = ("pose", "z", "climb", "twist", "solid", "color", "contact")
DRIVE_TRACKS = ("output", "odom_pose", "odom_twist")
SENSOR_TRACKS = ("output/values", "output/tick", "output/fresh", "output/arrival", "output/stamp_offset")


def readings_track(group: str, sensor: str) -> str:
    return f"{group}/sensors/{sensor}/output/values"


def _names_of(sensor: SensorView) -> tuple[str, str]:
    return sensor.name, f"{sensor.group}.{sensor.name}"


def chosen_sensors(view: WorldView, wanted: Collection[str] | None) -> list[SensorView]:
    """`wanted` holds names such as scan or robot.scan. None means all but images and point clouds, which are large."""
    return [
        sensor
        for sensor in _recordable(view)
        if (not sensor.info.projection if wanted is None else set(_names_of(sensor)) & set(wanted))
    ]


def _recordable(view: WorldView) -> list[SensorView]:
    return [sensor for sensor in view.sensors if sensor.output.values.dtype.kind in "biufc"]


def check_sensor_names(view: WorldView, wanted: Collection[str] | None) -> None:
    known = {name: None for sensor in _recordable(view) for name in _names_of(sensor)}
    for name in wanted or ():
        if name not in known:
            raise UnknownName(f"there is no sensor '{name}' to record. {suggest(name, known)}")


def tracks_of(view: WorldView, sensors: Collection[SensorView]) -> dict[str, np.ndarray]:
    """The view's own arrays, by their names in the state."""
    names = [f"bodies/{name}" for name in BODY_TRACKS]
    for group, fleet in view.fleets.items():
        names += [f"{group}/drive/{name}" for name in DRIVE_TRACKS]
        names += [f"{group}/actuators/{name}/input/value" for name in fleet.info.actuators]
    for sensor in sensors:
        names += [f"{sensor.path}/{name}" for name in (*SENSOR_TRACKS, *(TASK_ARRAYS if sensor.task else ()))]
    return {name: view.arrays[name] for name in names if name in view.arrays}
