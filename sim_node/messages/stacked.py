"""One message for a whole group, with a row for each robot, for fleets too large for topics of their own."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from sim_node.messages.cdr import Template, Writer
from sim_node.messages.motion import MotionStream
from sim_node.messages.names import MAP_FRAME, stacked_topic
from sim_node.messages.stream import Latched, Stamps, Stream
from sim_node.sensors.base import Sensor
from sim_node.simulation.crew import Crew


class Stacked(Stream):
    """An image, because that is the standard message for a large array with a stamp."""

    message_type = "sensor_msgs/msg/Image"
    depth = 2

    def __init__(
        self,
        crew: Crew,
        name: str,
        read: Callable[[], np.ndarray],
        due: Callable[[int], bool],
        shows_poses: bool = False,
    ) -> None:
        self.shows_poses, self.shows_readings = shows_poses, not shows_poses
        self._read, self._due, self._stamp_kind = read, due, crew.plan.ros.stamps
        self.topics = [stacked_topic(crew.group.name, name)]
        example = read()
        self._code, encoding = ("d", "64FC1") if example.dtype == np.float64 else ("f", "32FC1")
        rows, columns, size = len(example), math.prod(example.shape[1:]), np.dtype(self._code).itemsize
        message = Writer().header(MAP_FRAME).put("I", rows, columns).text(encoding).put("B", False)
        message.put("I", columns * size, rows * columns * size).slot("data", "B", rows * columns * size)
        self.template = Template([message])

    def due(self, tick: int) -> bool:
        return self._due(tick)

    def fill(self, stamps: Stamps) -> None:
        self.template.stamp(stamps.now(self._stamp_kind))
        self.template.fill("data", np.ascontiguousarray(self._read(), f"<{self._code}").reshape(-1).view(np.uint8))


def stacked_streams(crew: Crew, sensors: Sequence[Sensor]) -> list[Stream]:
    bodies, rows, moving = crew.world.bodies, crew.group.rows, MotionStream(crew).due
    names = {stacked_topic(crew.group.name, "names"): Writer().text("\n".join(crew.group.names))}
    return [
        Latched("std_msgs/msg/String", names),
        Stacked(crew, "odom", crew.drive.odometry, moving, True),
        Stacked(crew, "ground_truth", lambda: np.hstack([bodies.pose[rows], bodies.twist[rows]]), moving, True),
        *(Stacked(crew, sensor.name, sensor.read, sensor.schedule.due) for sensor in sensors),
    ]
