"""Sensor readings on standard messages."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from sim_node.messages.cdr import Template, Writer
from sim_node.messages.names import RobotNames, part_names, sensor_frames
from sim_node.messages.stream import Delivery, Stamps, Stream
from sim_node.sensors.base import Sensor
from sim_node.sensors.battery import Battery
from sim_node.sensors.bumper import Bumper
from sim_node.sensors.encoders import Encoders
from sim_node.sensors.ground import Ground
from sim_node.sensors.holding import Holding
from sim_node.sensors.imu import Imu
from sim_node.sensors.lidar import Lidar
from sim_node.sensors.range import Range
from sim_node.simulation.crew import Crew

STANDARD_GRAVITY = 9.80665


class SensorStream(Stream):
    """A sensor that has no message of its own: its reading, flattened."""

    message_type = "std_msgs/msg/Float32MultiArray"
    topic_per_value: ClassVar[bool] = False
    shows_readings = True

    def __init__(self, crew: Crew, sensor: Sensor, robots: Sequence[RobotNames]) -> None:
        self.crew, self.sensor, self.params = crew, sensor, sensor.params
        self._shape = sensor.reading().shape
        self._parts = self._shape[0] if self.topic_per_value else 1
        frames = [frame.name for frame in sensor_frames(crew.plan, sensor.name)] or ["base_link"] * self._parts
        self.topics = [robot.topic(part) for robot in robots for part in part_names(sensor.name, self._parts)]
        self.template = Template(
            self.lay_out(robot.frame(frame)) for robot in robots for frame in frames[: self._parts]
        )
        self.delivery = Delivery.BEST_EFFORT if sensor.params.best_effort else Delivery.RELIABLE

    def lay_out(self, frame: str) -> Writer:
        message, size = Writer().put("I", len(self._shape)), math.prod(self._shape)
        for axis, length in enumerate(self._shape):
            message.text(f"axis{axis}").put("I", length, math.prod(self._shape[axis:]))
        return message.put("I", 0, size).slot("values", "f", size)

    def fill_values(self, values: np.ndarray) -> None:
        self.template.fill("values", values.reshape(len(self.topics), -1))

    def due(self, tick: int) -> bool:
        return self.sensor.schedule.due(tick)

    def messages(self, wanted: Sequence[int], stamps: Stamps) -> Iterable[tuple[int, bytes]]:
        kind, output = self.crew.plan.ros.stamps, self.sensor.output
        self.fill_values(self.sensor.read())
        if self.crew.faults:
            self.template.stamp(np.repeat([stamps.at(tick, kind) for tick in output.tick.tolist()], self._parts))
            # The reading taken on loading has no TF, and would be stamped zero.
            sendable = output.fresh & (output.tick > 0)
            wanted = [index for index in wanted if sendable[index // self._parts]]
        else:
            self.template.stamp(stamps.now(kind))
        return super().messages(wanted, stamps)


class LaserScans(SensorStream):
    message_type = "sensor_msgs/msg/LaserScan"

    def lay_out(self, frame: str) -> Writer:
        lidar, period = self.params, self.sensor.schedule.period * self.sensor.dt
        angle_max = lidar.angle_min + (lidar.beams - 1) * lidar.increment
        layout = (lidar.angle_min, angle_max, lidar.increment, 0.0, period, lidar.range_min, lidar.range_max)
        message = Writer().header(frame).put("f", *layout)
        return message.put("I", lidar.beams).slot("values", "f", lidar.beams).sequence("f")


class Ranges(SensorStream):
    message_type = "sensor_msgs/msg/Range"
    topic_per_value = True

    def lay_out(self, frame: str) -> Writer:
        ring = self.params
        message = Writer().header(frame).put("B", ring.radiation == "infrared")
        # Humble has no variance, and passes over the four bytes.
        return message.put("f", ring.fov, ring.range_min, ring.range_max).slot("values", "f", 1).put("f", ring.noise**2)


class Imus(SensorStream):
    message_type = "sensor_msgs/msg/Imu"

    def lay_out(self, frame: str) -> Writer:
        message = Writer().header(frame)
        spreads = (0.0, self.params.gyro_noise, self.params.acceleration_noise)
        for (name, length), spread in zip((("orientation", 4), ("spin", 3), ("acceleration", 3)), spreads):
            message.slot(name, "d", length).put("d", *(np.eye(3).ravel() * max(spread**2, 1e-6)))
        return message

    def fill_values(self, values: np.ndarray) -> None:
        yaw, turn_rate, ax, ay = values.T
        zero = np.zeros(len(values))
        self.template.fill("orientation", np.column_stack([zero, zero, np.sin(yaw / 2), np.cos(yaw / 2)]))
        self.template.fill("spin", np.column_stack([zero, zero, turn_rate]))
        self.template.fill("acceleration", np.column_stack([ax, ay, zero + STANDARD_GRAVITY]))


class Switches(SensorStream):
    message_type = "std_msgs/msg/Bool"
    topic_per_value = True

    def lay_out(self, frame: str) -> Writer:
        return Writer().slot("values", "B", 1)


class JointStates(SensorStream):
    message_type = "sensor_msgs/msg/JointState"
    sensor: Encoders

    def lay_out(self, frame: str) -> Writer:
        wheels = self.sensor.wheels.joints
        message = Writer().header(frame).put("I", len(wheels))
        for wheel in wheels:
            message.text(wheel)
        for name in ("angles", "speeds"):
            message.put("I", len(wheels)).slot(name, "d", len(wheels))
        return message.sequence("d")

    def fill_values(self, values: np.ndarray) -> None:
        self.template.fill("angles", values[:, 0])
        self.template.fill("speeds", values[:, 1])


class BatteryStates(SensorStream):
    message_type = "sensor_msgs/msg/BatteryState"
    CHARGING, DISCHARGING, FULL, GOOD_HEALTH, UNKNOWN_CHEMISTRY = 1, 2, 4, 1, 0

    def lay_out(self, frame: str) -> Writer:
        message = Writer().header(frame).slot("figures", "f", 7).slot("status", "B", 1)
        message.put("B", self.GOOD_HEALTH, self.UNKNOWN_CHEMISTRY, True)
        return message.sequence("f").sequence("f").text("").text("")

    def fill_values(self, values: np.ndarray) -> None:
        share, volts, amperes = values.T
        capacity, temperature = np.full(len(values), self.params.capacity), np.full(len(values), np.nan)
        figures = [volts, temperature, amperes, share * capacity, capacity, capacity, share]
        self.template.fill("figures", np.column_stack(figures))
        status = np.select([amperes > 0, (amperes == 0) & (share == 1)], [self.CHARGING, self.FULL], self.DISCHARGING)
        self.template.fill("status", status[:, None])


class Colors(SensorStream):
    message_type = "std_msgs/msg/ColorRGBA"

    def lay_out(self, frame: str) -> Writer:
        return Writer().slot("values", "f", 3).put("f", 1.0)


STREAMS: dict[Any, type[SensorStream]] = {
    Lidar: LaserScans,
    Range: Ranges,
    Imu: Imus,
    Bumper: Switches,
    Holding: Switches,
    Ground: Colors,
    Encoders: JointStates,
    Battery: BatteryStates,
    Sensor: SensorStream,
}


def stream_of(crew: Crew, sensor: Sensor, robots: Sequence[RobotNames]) -> SensorStream:
    return stream_class(type(sensor))(crew, sensor, robots)


def stream_class(sensor: type) -> type[SensorStream]:
    return next(STREAMS[cls] for cls in sensor.__mro__ if cls in STREAMS)
