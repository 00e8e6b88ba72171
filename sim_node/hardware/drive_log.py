"""What a bag says of one robot, as arrays on one clock."""

from __future__ import annotations

import collections
import contextlib
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.hardware.bag import ACKERMANN, Bag, Topic
from sim_node.hardware.motion import Motion, compose, interpolate
from sim_node.hardware.timing import Times, is_rising, rate_of, steady_times
from sim_node.hardware.topics import RobotTopics, TopicOptions, choose_topics
from sim_node.ros.messages.frame_graph import FrameGraph, frame_name
from sim_node.ros.messages.incoming import TWIST_STAMPED
from sim_node.ros.poses import heading, planar

MAX_SECONDS = 4 * 3600
# Of a longer bag's scans on one topic, pairs are kept at even distances.
MAX_SCANS = 2000
MAX_JOINTS = 64


class Span(NamedTuple):
    """Each end is seconds from the start of the bag, or with a % sign a share of it."""

    start: str | None = None
    end: str | None = None

    def seconds(self, duration: float) -> tuple[float, float]:
        ends = []
        for option, text, usual in (("--start", self.start, 0.0), ("--end", self.end, duration)):
            try:
                ends.append(
                    usual if text is None else float(text.removesuffix("%")) * (duration / 100 if "%" in text else 1)
                )
            except ValueError:
                ends.append(math.nan)
            if not 0 <= ends[-1] < math.inf:
                raise InputError(f"{option} is seconds from the bag's start, or a share such as 50%, not '{text}'.")
        if (ends[0] >= min(ends[1], duration)) and any(self):
            raise InputError(f"--start and --end leave nothing of the bag's {duration:.1f} s. Move them apart.")
        return ends[0], min(ends[1], duration)


class CommandLog(NamedTuple):
    times: np.ndarray  # (n,) s
    values: np.ndarray  # (n, 3) vx, vy, and the yaw rate or else the steering angle
    has_steering: bool
    is_stamped: bool = False


class Scan(NamedTuple):
    number: int  # among its topic's messages
    ranges: np.ndarray  # (beams,) float32
    angle_min: float
    increment: float
    time_increment: float
    range_min: float
    range_max: float


@dataclass
class TopicLog:
    """The messages of one topic."""

    topic: str
    info: Topic
    frame: str = ""
    received: list[float] = field(default_factory=list)
    stamps: list[float] = field(default_factory=list)
    rows: list[Any] = field(default_factory=list)
    times: Times = field(init=False)

    @property
    def rate(self) -> float | None:
        return rate_of(self.times.seconds)


def _sane(rows: np.ndarray) -> np.ndarray:
    """(n,) which rows (n, k) hold numbers of a size that a robot can have."""
    return (np.abs(rows) <= limits.METRES).all(axis=1)


class DriveLog:
    def __init__(self, path: Path, options: TopicOptions, span: Span) -> None:
        self.path, self.frames, self.base_frame = path, FrameGraph(), ""
        self._roots: dict[str, list[tuple[float, ...]]] = collections.defaultdict(list)
        with contextlib.closing(Bag(path)) as bag:
            self.topics: RobotTopics = choose_topics(bag, options)
            if not (self.topics.odometry or self.topics.scans):
                found = ", ".join(sorted(bag.topics)[:20]) or "no messages"
                raise InputError(f"{path}: has no Odometry and no LaserScan, only {found}. Record odom and scan too.")
            self._read(bag)
            self.notes = [*bag.notes, *self.topics.notes]
            self.notes += [
                f"{count} messages on {name} are damaged, and were left out." for name, count in bag.undecodable.items()
            ]
        for series in self._series.values():
            series.times = steady_times(np.array(series.received), np.array(series.stamps))
            if series.times.jumps:
                self.notes.append(f"The stamps on {series.topic} jump {series.times.jumps} times, and were mended.")
        self.duration = max((max(series.received) for series in self._series.values()), default=0.0)
        self.start, self.end = span.seconds(self.duration)
        if self.end - self.start > MAX_SECONDS:
            raise InputError(
                f"{path}: lasts more than {MAX_SECONDS // 3600} hours. Choose a part with --start and --end."
            )
        self.odometry, self.imu, self.joints = (
            self._series.get(name or "") for name in (self.topics.odometry, self.topics.imu, self.topics.joints)
        )
        self.commands, self.motion = self._commands(), self._motion()
        self.scans = self._distinct_lidars(bool(options.scans))

    def _read(self, bag: Bag) -> None:
        topics = self.topics
        readers = {topics.commands: _command, topics.odometry: _pose, topics.imu: _imu, topics.joints: _joints}
        series = {name: TopicLog(name, bag.topics[name]) for name in (*readers, *topics.scans) if name}
        for name, received, message in bag.messages([*series, *topics.tf]):
            if name not in series:
                self._add_transforms(message, received)
                continue
            own = series[name]
            header = None if name == topics.commands else message.header
            own.frame = frame_name(header.frame_id) if header else ""
            own.received.append(received)
            own.stamps.append(bag.seconds(header.stamp) if header else received)
            if name in readers:
                own.rows.append(readers[name](message))
            elif not (number := len(own.stamps) - 1) // 2 % math.ceil(own.info.messages / MAX_SCANS):
                own.rows += filter(None, [_scan(number, message)])
            if name == topics.odometry:
                self.base_frame = frame_name(message.child_frame_id)
        self._series = {name: own for name, own in series.items() if own.rows}

    def _add_transforms(self, message: Any, received: float) -> None:
        for stamped in message.transforms:
            self.frames.add(stamped)
            if frame_name(stamped.header.frame_id).rpartition("/")[2] in ("map", "world"):
                shift, turn = stamped.transform.translation, stamped.transform.rotation
                self._roots[frame_name(stamped.child_frame_id)].append((received, shift.x, shift.y, heading(turn)))

    def _commands(self) -> CommandLog | None:
        if not (series := self._series.get(self.topics.commands or "")):
            return None
        order = np.argsort(series.received, kind="stable")
        times, values = np.array(series.received)[order], np.array(series.rows)[order]
        if not (is_sane := _sane(values)).all():
            self.notes.append(f"{(~is_sane).sum()} commands are not finite, and were left out.")
        kind = series.info.type
        return (
            CommandLog(times[is_sane], values[is_sane], kind == ACKERMANN, kind == TWIST_STAMPED)
            if is_sane.any()
            else None
        )

    def _motion(self) -> Motion | None:
        if not self.odometry:
            return None
        is_sane = _sane(poses := np.array(self.odometry.rows))
        times, poses = self.odometry.times.seconds[is_sane], poses[is_sane]
        is_kept = is_rising(times)
        if is_kept.sum() < 2:
            return None
        motion = Motion(times[is_kept], poses[is_kept])
        if spikes := motion.is_spike.sum() + (~is_sane).sum():
            self.notes.append(f"The odometry has {spikes} spikes, which were left out.")
        if gaps := motion.is_gap.sum():
            self.notes.append(f"The odometry has {gaps} gaps, which were left out.")
        return motion

    def _distinct_lidars(self, are_chosen: bool) -> list[TopicLog]:
        """Further topics in one frame are usually filtered copies of the first."""
        lidars: dict[str, TopicLog] = {}
        for series in filter(None, map(self._series.get, self.topics.scans)):
            if (first := lidars.setdefault(series.topic if are_chosen else series.frame, series)) is not series:
                self.notes.append(
                    f"{series.topic} was left out, since it has the frame of {first.topic}. --scan chooses."
                )
        return list(lidars.values())

    def odometry_rate(self) -> float | None:
        """Hz, without the further messages that some drivers send with each scan."""
        assert self.odometry
        of_scans = [time for series in self.scans for time in (*series.stamps, *series.received)]
        is_own = ~np.isin(self.odometry.stamps, of_scans)
        seconds = self.odometry.times.seconds
        return rate_of(seconds, seconds[is_own]) if is_own.mean() > 0.6 else self.odometry.rate

    def mount(self, series: TopicLog, body_frame: str) -> np.ndarray | None:
        """A sensor's (4, 4) pose on the body, if TF gives one that a robot can have."""
        pose = self.frames.pose(series.frame, body_frame) if series.frame and body_frame else None
        return None if pose is None or np.abs(pose[:3, 3]).max() > limits.MAX_SIZE else pose

    def in_span(self, seconds: np.ndarray) -> np.ndarray:
        return (seconds >= self.start - 1e-6) & (seconds <= self.end + 1e-6)

    def is_still(self, seconds: np.ndarray, margin: float) -> np.ndarray:
        return self.motion.is_still(seconds, margin) if self.motion else np.zeros(len(seconds), np.bool_)

    def turned(self, seconds: np.ndarray, margin: float) -> np.ndarray:
        """Radians either way, from `margin` seconds before each of these times until as long after."""
        return self.motion.travelled(seconds, margin)[:, 2] if self.motion else np.zeros(len(seconds))

    def localized(self) -> np.ndarray | None:
        """(n, 3) the motion's poses in the map frame, if a localizer's transform to the odometry's frame is there."""
        if not (self.motion and self.odometry and (rows := self._roots.get(self.odometry.frame))):
            return None
        corrections = np.array(rows)
        if not len(corrections := corrections[_sane(corrections) & is_rising(corrections[:, 0])]):
            return None
        corrections[:, 3] = np.unwrap(corrections[:, 3])
        poses = compose(interpolate(self.motion.times, corrections[:, 0], corrections[:, 1:]), self.motion.poses)
        poses[:, 2] = np.unwrap(poses[:, 2])
        return poses


def _command(message: Any) -> tuple[float, float, float]:
    if hasattr(message, "drive"):
        return message.drive.speed, 0.0, message.drive.steering_angle
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.linear.y, twist.angular.z


def _pose(odometry: Any) -> tuple[float, float, float]:
    return planar(odometry.pose.pose)


def _imu(imu: Any) -> tuple[float, ...]:
    spin, push = imu.angular_velocity, imu.linear_acceleration
    return spin.x, spin.y, spin.z, push.x, push.y, push.z


def _joints(state: Any) -> dict[str, float]:
    return dict(zip(state.name[:MAX_JOINTS], state.position.tolist()))


def _scan(number: int, scan: Any) -> Scan | None:
    layout = scan.angle_min, scan.angle_increment, scan.time_increment, scan.range_min
    is_sound = 0 < len(scan.ranges) <= limits.BEAMS and all(abs(each) < 1e3 for each in layout)
    if not (
        is_sound and 1e-6 < abs(scan.angle_increment) < 7 and scan.range_max > max(scan.range_min, limits.MIN_SIZE)
    ):
        return None
    return Scan(number, np.array(scan.ranges, np.float32), *layout, min(scan.range_max, limits.MAX_SIZE))
