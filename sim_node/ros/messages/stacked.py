"""One message for a whole group, with a row for each robot, for fleets too large for topics of their own."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from sim_node.ros.messages.cdr import CdrWriter, Template
from sim_node.ros.messages.motion import MotionStream
from sim_node.ros.messages.names import stacked_topic
from sim_node.ros.messages.readings import reading_stamps
from sim_node.ros.messages.stream import Latched, Stamps, Stream
from sim_node.simulation.view import FleetView, SensorView


class Stacked(Stream):
    """An image, because that is the standard message for a large array with a stamp."""

    message_type = "sensor_msgs/msg/Image"
    depth = 2

    def __init__(self, fleet: FleetView, name: str, example: np.ndarray) -> None:
        self.fleet, self.topics = fleet, [stacked_topic(fleet.group.name, name)]
        self._code, encoding = ("d", "64FC1") if example.dtype == np.float64 else ("f", "32FC1")
        rows, columns, size = len(example), math.prod(example.shape[1:]), np.dtype(self._code).itemsize
        message = CdrWriter().header(fleet.plan.ros.frames.map).put("I", rows, columns).text(encoding).put("B", False)
        message.put("I", columns * size, rows * columns * size).slot("data", "B", rows * columns * size)
        self.template = Template([message])

    def write(self, values: np.ndarray, stamp: int) -> None:
        self.template.stamp(stamp)
        self.template.fill("data", np.ascontiguousarray(values, f"<{self._code}").reshape(-1).view(np.uint8))


class StackedMotion(Stacked):
    shows_poses = True

    def __init__(self, fleet: FleetView, name: str, pose: np.ndarray, twist: np.ndarray) -> None:
        self._halves, self._motion = (pose, twist), MotionStream(fleet)
        super().__init__(fleet, name, np.hstack(self._halves))

    def due(self, tick: int) -> bool:
        return self._motion.due(tick)

    def fill(self, stamps: Stamps) -> None:
        self.write(np.hstack(self._halves), stamps.now(self.fleet.plan.ros.stamps))


class StackedReadings(Stacked):
    """A reading that a fault holds back is a row of NaN. The stamp is that of the oldest row."""

    shows_readings = True

    def __init__(self, fleet: FleetView, sensor: SensorView) -> None:
        self._sensor = sensor
        super().__init__(fleet, sensor.name, sensor.output.values)

    def due(self, tick: int) -> bool:
        return self._sensor.is_due(tick)

    def messages(self, wanted: Sequence[int], stamps: Stamps) -> Iterable[tuple[int, bytes]]:
        values, kind = self._sensor.read(), self.fleet.plan.ros.stamps
        stamp = stamps.now(kind)
        if self.fleet.info.has_faults or self._sensor.info.arrives_late:
            if not (delivered := self._sensor.is_delivered).any():
                return ()
            values = np.where(delivered, values.T, np.nan).T
            stamp = int(reading_stamps(self._sensor, stamps, kind)[delivered].min())
        self.write(values, stamp)
        return super().messages(wanted, stamps)


def stacked_streams(fleet: FleetView, sensors: Sequence[SensorView]) -> list[Stream]:
    bodies, rows = fleet.world.bodies, fleet.group.rows
    names = {stacked_topic(fleet.group.name, "names"): CdrWriter().text("\n".join(fleet.group.names))}
    return [
        Latched("std_msgs/msg/String", names),
        StackedMotion(fleet, "odom", fleet.odometry.odom_pose, fleet.odometry.odom_twist),
        StackedMotion(fleet, "ground_truth", bodies.pose[rows], bodies.twist[rows]),
        *(StackedReadings(fleet, sensor) for sensor in sensors),
    ]
