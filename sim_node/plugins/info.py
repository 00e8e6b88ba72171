"""What plug-ins declare about themselves. It is plain data: front ends work from it, and recordings store it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sim_node.core import limits
from sim_node.core.errors import UnknownName, suggest
from sim_node.core.transforms import transform
from sim_node.engine.projection import Projection

Pose = tuple[float, float, float]  # x, y and yaw in the body frame

# Each kind of sensor, with the names that its columns must have; None for any.
SENSOR_KINDS: dict[str, tuple[str, ...] | None] = {
    "array": None,
    "laser_scan": ("range",),
    "range": ("range",),
    "imu": ("yaw", "yaw_rate", "acceleration_x", "acceleration_y"),
    "joint_state": ("angle", "speed"),
    "battery": ("charge", "voltage", "current"),
    "color": ("red", "green", "blue"),
    "switch": None,
    "points": None,
    "directions": ("x", "y", "z"),
    "task": None,
    "pose": ("x", "y", "yaw"),
    "image": ("red", "green", "blue"),
    "depth_image": ("depth",),
    "id_image": ("id",),
    "point_cloud": ("range",),
    "gps": ("latitude", "longitude", "altitude"),
}
# The kinds that have a Projection, with the type of their numbers.
PROJECTED = {"image": "uint8", "depth_image": "float32", "id_image": "int32", "point_cloud": "float32"}
# From a camera's frame, with x ahead, to its optical frame, with z ahead and x to the right.
TO_OPTICAL = transform(rpy=(-math.pi / 2, 0, -math.pi / 2))


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _are_sane(numbers: Any) -> bool:
    return bool((np.abs(np.array(numbers, np.float64)) <= limits.METRES).all())


@dataclass(frozen=True)
class Column:
    """One named number of a reading or a command, or `width` of them in a row."""

    name: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    width: int | None = None
    labels: Mapping[str, int] = field(default_factory=dict)  # names for its values, if they are codes
    noise: float = 0.0  # standard deviation
    max_rate: float = math.inf  # per second, for a sum that starts at zero

    def __post_init__(self) -> None:
        _require(re.fullmatch(r"[^.]+", self.name), f"a column's name is a word without dots, not {self.name!r}")
        _require(self.low <= self.high, f"column '{self.name}' should have low <= high")
        _require(
            self.size >= 0 and 0 <= self.noise <= limits.METRES, f"column '{self.name}' has a wrong width or noise"
        )

    @property
    def size(self) -> int:
        return 1 if self.width is None else self.width


@dataclass(frozen=True)
class Rays:
    """Where a sensor looks. Its first column holds one distance for each ray, in metres."""

    range_max: float
    mounts: Sequence[Pose] = ((0.0, 0.0, 0.0),)
    beams: int = 1  # from each mount, anticlockwise
    start_angle: float = 0.0  # rad from a mount's yaw to its first beam
    increment: float = 0.0  # rad between beams
    fov: float = 0.0  # rad, the width of each ray's cone
    range_min: float = 0.0
    miss: float = math.inf  # what a ray reads if it hits nothing
    too_near: float = -math.inf  # and if it hits under range_min
    upside_down: bool = False  # if so, its beams go clockwise as seen from above
    blind: tuple[int, ...] = ()  # the rays that have no sensor behind them. They read 0, which counts as a miss

    def __post_init__(self) -> None:
        _require(0 <= self.range_min < self.range_max <= limits.METRES, "rays need 0 <= range_min < range_max")
        _require(np.shape(self.mounts)[1:] == (3,) and self.beams >= 1, "rays need mounts of x, y and yaw, and a beam")
        angles = (self.start_angle, self.increment, self.fov)
        _require(all(0 <= ray < len(self.mounts) * self.beams for ray in self.blind), "a blind ray is one of the rays")
        _require(_are_sane(self.mounts) and _are_sane(angles), "the mounts and angles of rays are finite numbers")

    @cached_property
    def angles(self) -> np.ndarray:
        """(rays,) radians in the body frame."""
        sign = -1 if self.upside_down else 1
        return (
            np.array(self.mounts)[:, 2:] + sign * self.start_angle + sign * self.increment * np.arange(self.beams)
        ).ravel()

    def decode(self, ranges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Finite metres, in which a miss reads range_max and what is too near range_min; and which rays hit."""
        finite = self.finite(ranges)
        hit = finite == ranges
        for mark in (self.miss, self.too_near) if self.range_min else (self.miss,):
            hit &= (ranges != np.float32(mark)) & (ranges != mark)
        return finite, hit

    def finite(self, ranges: np.ndarray) -> np.ndarray:
        finite = np.clip(ranges, np.float32(self.range_min), np.float32(self.range_max))
        # A miss wins where a driver reports both alike. Clipping has dealt with the usual infinities.
        for mark, usual, value in ((self.too_near, -np.inf, self.range_min), (self.miss, np.inf, self.range_max)):
            if mark != usual:
                finite[np.isnan(ranges) if np.isnan(mark) else (ranges == np.float32(mark)) | (ranges == mark)] = value
        if self.blind:
            finite[..., list(self.blind)] = self.range_max
        return finite

    def segments(self, distances: np.ndarray, pose: Sequence[float]) -> np.ndarray:
        """(rays, 2, 2) m: where each ray starts and ends, in the frame in which the body has `pose`."""
        mounts, turn = np.repeat(self.mounts, self.beams, axis=0), np.exp(1j * pose[2])
        starts = complex(*pose[:2]) + (mounts[:, 0] + 1j * mounts[:, 1]) * turn
        points = np.column_stack([starts, starts + distances * turn * np.exp(1j * self.angles)])
        return np.stack([points.real, points.imag], axis=-1)


@dataclass(frozen=True)
class SensorInfo:
    """One robot's reading. docs/plugins.md says what each kind becomes in each front end."""

    columns: Sequence[Column] = ()
    kind: str = "array"
    rows: int | None = None  # if the columns repeat, as for each ray or each neighbour
    dtype: str = "float64"
    rays: Rays | None = None
    mounts: Sequence[Pose] = ()  # each gets a TF frame; those of the rays for a laser_scan or a range
    height: float | None = None  # m above base_link; half the body if None
    frame: str | None = None  # NAME_link if None
    details: Mapping[str, float | str | list[str] | None] = field(default_factory=dict)  # that only one kind has
    routes: Sequence[Sequence[tuple[float, float]]] = ()  # a task's waypoints, in the map frame
    shape: tuple[int, ...] | None = None  # follows from the columns and rows if None
    upside_down: bool = False  # whether its frames are rolled over by half a turn
    exact: bool = False  # whether an array is published in double precision
    projection: Projection | None = None  # of an image or a point cloud
    optical_frame: str | None = None  # a camera's; NAME_optical_frame if None
    # These come from the settings that every sensor has.
    rate: float | None = None
    best_effort: bool = False
    arrives_late: bool = False  # if so, its output says when each reading came and how it is stamped

    def __post_init__(self) -> None:
        _require(self.kind in SENSOR_KINDS, f"there is no kind '{self.kind}'. {suggest(self.kind, SENSOR_KINDS)}")
        names, wanted = tuple(column.name for column in self.columns), SENSOR_KINDS[self.kind]
        _require(len(set(names)) == len(names), "two columns have one name")
        _require(wanted in (None, names), f"the columns of a {self.kind} are {', '.join(wanted or ())}")
        _require(self.kind != "points" or names[:3] == ("x", "y", "z"), "the first columns of points are x, y, z")
        _require(bool(self.projection) == (self.kind in PROJECTED), "images and point clouds alone have a projection")
        if self.projection:
            shape = self.projection.height, self.projection.width, *[3] * (self.kind == "image")
            _require(len(self.mounts) == 1 and not self.rays, f"a {self.kind} has one mount, and no rays")
            for name, value in (("shape", shape), ("rows", shape[0] * shape[1]), ("dtype", PROJECTED[self.kind])):
                object.__setattr__(self, name, value)
        if self.shape is None and self.columns:
            object.__setattr__(self, "shape", (self._width,) if self.rows is None else (self.rows, self._width))
        if self.kind in ("laser_scan", "range"):
            _require(self.rays and self.shape == (self._width,), f"a {self.kind} needs rays, and no rows")
            assert self.rays
            is_one = len(self.rays.mounts) == 1 if self.kind == "laser_scan" else self.rays.beams == 1
            _require(is_one, "a laser_scan has one mount, and a range one beam from each mount")
            object.__setattr__(self, "mounts", self.rays.mounts)
        size = math.prod(self.shape or ())
        _require(min(self.shape or [0]) >= 0, "a shape has no negative sizes")
        _require(not self.columns or size == self._width * (self.rows or 1), "the columns do not fill the shape")
        if self.rays:
            distances = self.columns[0].size * (self.rows or 1) if self.columns else 0
            _require(
                distances == len(self.rays.mounts) * self.rays.beams, "the first column needs a value for each ray"
            )
        if self.kind in ("imu", "battery", "color", "gps", "pose"):
            _require(self.shape == (len(names),), f"a {self.kind} has one value in each column")
        if self.kind == "joint_state":
            joints = self.details.get("joints")
            is_named = isinstance(joints, list) and self.shape == (2, len(joints))
            _require(is_named, "a joint_state has the shape (2, joints), and their names in details['joints']")
        _require(all(map(_are_sane, [self.mounts, self.height or 0, *self.routes])), "mounts are finite numbers")
        _require(self.rate is None or 1e-4 <= self.rate <= 1e6, "the rate is out of range")

    @property
    def _width(self) -> int:
        return sum(column.size for column in self.columns)

    def per_value(self, attribute: str) -> np.ndarray:
        """A column's attribute, such as `low`, for each value of one robot's reading."""
        columns, shape = self.columns or [Column("value")], self.shape or ()
        row = np.repeat([getattr(column, attribute) for column in columns], [column.size for column in columns])
        return np.resize(row, shape).astype(np.float64)

    def column(self, values: np.ndarray, name: str) -> np.ndarray:
        """From (..., *shape) readings. `kind.robot` says where the column `kind` has the label `robot`."""
        (name, _, label), start = name.partition("."), 0
        for column in self.columns:
            if column.name == name:
                break
            start += column.size
        else:
            raise UnknownName(f"there is no column '{name}'. {suggest(name, [each.name for each in self.columns])}")
        leading = values.shape[: values.ndim - len(self.shape or ())]
        rows = (self.shape or ())[:2] if self.projection else [] if self.rows is None else [self.rows]
        table = values.reshape(*leading, *rows, self._width)
        chosen = table[..., start] if column.width is None else table[..., start : start + column.width]
        if label and label not in column.labels:
            raise UnknownName(f"column '{name}' has no label '{label}'. {suggest(label, column.labels)}")
        return chosen == column.labels[label] if label else chosen

    @property
    def takes_goals(self) -> bool:
        return bool(self.number("takes_goals", 0))

    @property
    def is_camera(self) -> bool:
        return self.projection is not None and self.kind != "point_cloud"

    def points(self, reading: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(h, w, 3) m from one robot's depths or ranges, and (h, w, 3) directions; NaN where nothing was hit."""
        assert self.projection
        is_hit = (reading >= np.float32(self.projection.range_min)) & (reading <= np.float32(self.projection.range_max))
        is_hit &= (reading != np.float32(self.number("miss"))) & (reading != np.float32(self.number("too_near")))
        return np.where(is_hit, reading, np.float32(np.nan))[..., None] * directions

    def number(self, detail: str, default: float = math.nan) -> float:
        value = self.details.get(detail)
        return float(value) if isinstance(value, int | float) else default

    def distances(self, values: np.ndarray) -> np.ndarray:
        """(rays,) as read, from one robot's reading."""
        return self.column(values, self.columns[0].name).ravel()


def part_names(name: str, parts: int) -> list[str]:
    """A ring named ps has the topics ps0, ps1 and so on; a single sensor keeps its name."""
    return [name] if parts == 1 else [f"{name}{part}" for part in range(parts)]


def sensor_frames(name: str, info: SensorInfo) -> dict[str, np.ndarray]:
    """The (4, 4) pose on the body of the frame of each of a sensor's parts; none if it is not mounted anywhere."""
    names = [part if info.frame else f"{part}_link" for part in part_names(info.frame or name, len(info.mounts))]
    roll, z = math.pi * info.upside_down, info.height or 0.0
    pitch = info.projection.pitch if info.projection else 0.0
    frames = {part: transform((x, y, z), (roll, pitch, yaw)) for part, (x, y, yaw) in zip(names, info.mounts)}
    if info.is_camera:
        # It comes last, and is the frame of the messages.
        optical = info.optical_frame or f"{names[0].removesuffix('_link')}_optical_frame"
        frames[optical] = frames[names[0]] @ TO_OPTICAL
    return frames


ODOMETRY = SensorInfo(
    [Column(*each) for each in zip(("x", "y", "yaw", "vx", "vy", "yaw_rate"), ("m", "m", "rad", "m/s", "m/s", "rad/s"))]
)


def read_column(name: str, read: Callable[[str], np.ndarray], sensors: Mapping[str, SensorInfo]) -> np.ndarray:
    """For a name such as rays.distance or odom.yaw. `read` gives a whole sensor's readings."""
    sensor, _, column = name.partition(".")
    values = read(sensor)
    try:
        return (ODOMETRY if sensor == "odom" else sensors[sensor]).column(values, column)
    except UnknownName as error:
        raise UnknownName(f"sensor '{sensor}': {error}") from None


class WheelInfo(NamedTuple):
    joint: str
    x: float  # m, body frame
    y: float
    direction: float  # rad, in which it rolls
    radius: float  # m


@dataclass(frozen=True)
class DriveInfo:
    commands: Sequence[Column]
    wheels: Sequence[WheelInfo] = ()
    raw_topic: str | None = None  # takes the commands as they are, if a twist cannot express them
    turns_on_spot: bool = True
    takes_wrench: bool = False  # whether it reads a twist as force and torque

    def __post_init__(self) -> None:
        is_sound = all(_are_sane(wheel[1:]) and wheel.radius > 0 for wheel in self.wheels)
        _require(is_sound, "a wheel has a finite place and a radius above 0")

    @property
    def command_fields(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.commands)


@dataclass(frozen=True)
class ActuatorInfo:
    shape: tuple[int, ...]
    jaws: tuple[Pose, float, float] | None = None  # a gripper's mount, depth and width, for drawing


@dataclass(frozen=True)
class FleetInfo:
    """A group of robots, as far as front ends need to know it."""

    drive: DriveInfo
    sensors: Mapping[str, SensorInfo]
    actuators: Mapping[str, ActuatorInfo]
    has_controller: bool = False
    controller_period: float | None = None  # s
    has_faults: bool = False
