"""A real driver's messages about the robot itself, as the readings that a controller gets in simulation."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sim_node.core.errors import InputError
from sim_node.core.transforms import from_quaternion, yaw_of
from sim_node.plugins.info import SensorInfo


def stamp_seconds(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


class ImuInput:
    """Turns readings from the real IMU's frame into the expected one's, and counts yaw from the first message."""

    def __init__(self, expected: np.ndarray) -> None:
        """`expected` is the profile's (4, 4) mount."""
        self._expected, self._first_heading = expected, math.nan
        self._turned, self._time = 0.0, math.nan

    def read(self, imu: Any, mount: np.ndarray | None) -> np.ndarray | None:
        real, q = (self._expected if mount is None else mount)[:3, :3], imu.orientation
        spin, push = (real @ (each.x, each.y, each.z) for each in (imu.angular_velocity, imu.linear_acceleration))
        if not np.isfinite([*spin, *push, q.x, q.y, q.z, q.w]).all():
            return None
        elapsed, self._time = stamp_seconds(imu) - self._time, stamp_seconds(imu)
        if imu.orientation_covariance[0] >= 0 and any((q.x, q.y, q.z, q.w)):
            heading = yaw_of(from_quaternion((0, 0, 0), (q.x, q.y, q.z, q.w))[:3, :3] @ real.T)
            self._first_heading = heading if math.isnan(self._first_heading) else self._first_heading
            self._turned = heading - self._first_heading
        elif 0 < elapsed < 1:
            # This IMU has no orientation of its own.
            self._turned += spin[2] * elapsed
        to_expected, yaw = self._expected[:3, :3].T, math.remainder(self._turned + yaw_of(self._expected), math.tau)
        return np.array([yaw, (to_expected @ spin)[2], *(to_expected @ push)[:2]])


class JointInput:
    """Picks the wheels by name, since other nodes may publish other joints on the same topic."""

    def __init__(self, name: str, info: SensorInfo) -> None:
        joints = info.details["joints"]
        assert isinstance(joints, list)
        self._name, self._joints = name, joints
        self._reading, self._times = np.full((2, len(joints)), math.nan), np.full(len(joints), math.nan)
        self._seen: set[str] = set()

    def read(self, state: Any) -> np.ndarray | None:
        self._seen.update(state.name[:100] if len(self._seen) < 100 else ())
        is_news = False
        for index, (name, angle) in enumerate(zip(state.name, state.position)):
            if (joint := name if name in self._joints else name.rpartition("/")[2]) in self._joints:
                column, is_news = self._joints.index(joint), True
                elapsed, self._times[column] = stamp_seconds(state) - self._times[column], stamp_seconds(state)
                if index < len(state.velocity):
                    self._reading[1, column] = state.velocity[index]
                else:
                    self._reading[1, column] = (angle - self._reading[0, column]) / elapsed if elapsed > 0 else 0.0
                self._reading[0, column] = angle
        return self._reading.copy() if is_news and np.isfinite(self._reading).all() else None

    def check(self) -> None:
        """Call when a controller has waited in vain."""
        if self._seen and (absent := [joint for joint, time in zip(self._joints, self._times) if math.isnan(time)]):
            raise InputError(
                f"{self._name}: has no position for {', '.join(absent)}, only {', '.join(sorted(self._seen))}. "
                "Name the robot's wheels in the profile's drive.joints."
            )


def battery_reading(state: Any) -> np.ndarray:
    """What the driver does not measure stays NaN. A TurtleBot3 gives its charge from 0 to 100, and not to 1."""
    share = state.percentage if math.isfinite(state.percentage) else state.charge / (state.capacity or math.nan)
    return np.array([np.clip(share / 100 if share > 1.5 else share, 0, 1), state.voltage, state.current])


def range_reading(info: SensorInfo, message: Any) -> float:
    """Drivers say that nothing is in range with inf, NaN, or their greatest range or more."""
    rays, distance = info.rays, message.range
    assert rays
    is_fixed = message.min_range == message.max_range
    if distance == np.float32(rays.miss) or not distance <= np.float32(rays.range_max):
        return rays.miss
    if not is_fixed and distance >= message.max_range:
        return rays.miss
    if distance == -math.inf and is_fixed:
        # A sensor that only says whether something is within its one range.
        distance = message.min_range
    return rays.too_near if distance < np.float32(rays.range_min) else distance


class Parts:
    """A ring whose sensors have a topic each. It is as old as its oldest part."""

    def __init__(self, info: SensorInfo) -> None:
        self._reading = np.zeros(info.shape or (), info.dtype)
        self._awaited = set(range(self._reading.size))

    def put(self, part: int, value: float) -> np.ndarray | None:
        self._reading.flat[part] = value
        self._awaited.discard(part)
        if self._awaited:
            return None
        self._awaited = set(range(self._reading.size))
        return self._reading.copy()
