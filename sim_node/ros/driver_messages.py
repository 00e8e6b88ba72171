"""A real driver's standard messages, as the readings that a controller gets in simulation."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from sim_node.core.errors import InputError
from sim_node.engine.known_map import KnownMap
from sim_node.maps.base import Occupancy
from sim_node.maps.grid_map import GridMap
from sim_node.plugins.info import SensorInfo
from sim_node.plugins.sensors.ranging import apply_limits
from sim_node.plugins.sensors.resampling import resample
from sim_node.ros.messages.images import ENCODINGS
from sim_node.ros.messages.readings import stream_class
from sim_node.ros.poses import planar

# Each encoding's type and channels, and which of those make ours.
PIXELS: dict[str, dict[str, tuple[str, int, Any]]] = {
    "image": {
        "rgb8": ("u1", 3, [0, 1, 2]),
        "bgr8": ("u1", 3, [2, 1, 0]),
        "rgba8": ("u1", 4, [0, 1, 2]),
        "bgra8": ("u1", 4, [2, 1, 0]),
        "mono8": ("u1", 1, [0, 0, 0]),
    },
    "depth_image": {"32FC1": ("f4", 1, 0), "16UC1": ("u2", 1, 0)},
    "id_image": {"32SC1": ("i4", 1, 0)},
}


class Input(NamedTuple):
    """One topic. `read` gives the sensor's whole reading, or None if the message does not complete one."""

    topic: str
    message_type: str
    read: Callable[[Any], np.ndarray | None]


class _Limits(NamedTuple):
    range_min: float
    miss: float
    too_near: float


def _with_limits(ranges: np.ndarray, info: SensorInfo) -> np.ndarray:
    """Drivers send 0 or NaN for no return."""
    assert info.projection
    ranges = np.where((ranges == 0) | ~(ranges <= info.projection.range_max), np.inf, ranges.clip(0)).astype(np.float32)
    apply_limits(
        ranges, _Limits(info.projection.range_min, info.number("miss", np.inf), info.number("too_near", -np.inf))
    )
    return ranges


class CameraInput:
    """Fits images to the camera that the controller expects: by CameraInfo once that has come, and else by size."""

    def __init__(self, name: str, info: SensorInfo) -> None:
        self._name, self._info, self._calibration = name, info, None

    def calibrate(self, message: Any) -> None:
        self._calibration = message if message.k[0] > 0 and message.width else None

    def read(self, image: Any) -> np.ndarray | None:
        known, wanted = PIXELS[self._info.kind], self._info.projection
        assert wanted
        if image.encoding not in known:
            usual = ENCODINGS[self._info.kind][0]
            raise InputError(f"{self._name}: cannot read the encoding {image.encoding}. Have its driver send {usual}.")
        code, channels, order = known[image.encoding]
        dtype = np.dtype("<>"[bool(image.is_bigendian)] + code)
        if (
            not 0
            < image.width * channels * dtype.itemsize * image.height
            <= image.step * image.height
            <= len(image.data)
        ):
            return None
        strides = image.step, channels * dtype.itemsize, dtype.itemsize
        pixels = np.ndarray((image.height, image.width, channels), dtype, image.data, strides=strides)[..., order]
        pixels = pixels.astype(self._info.dtype, order="C") * (np.float32(0.001) if code == "u2" else 1)
        scales, middle = np.full(2, image.width / wanted.width), (np.array([image.width, image.height]) - 1) / 2
        if real := self._calibration:
            size = image.width / real.width
            scales, middle = (
                np.take(real.k, [0, 4]) * size / wanted.focal_length,
                (np.take(real.k, [2, 5]) + 0.5) * size - 0.5,
            )
        matrix = np.column_stack([np.diag(scales), middle - scales * (np.array([wanted.width, wanted.height]) - 1) / 2])
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if self._info.kind == "image" else cv2.INTER_NEAREST)
        fitted = cv2.warpAffine(pixels, matrix, (wanted.width, wanted.height), flags=flags)
        return _with_limits(fitted, self._info) if self._info.kind == "depth_image" else fitted


def _cloud(info: SensorInfo, cloud: Any) -> np.ndarray | None:
    """Each beam takes the nearest of the points that are nearest to it in direction."""
    wanted, offsets = info.projection, {field.name: field.offset for field in cloud.fields if field.datatype == 7}
    assert wanted and wanted.elevations
    if not offsets.keys() >= set("xyz") or not 0 < cloud.height * cloud.row_step <= len(cloud.data):
        return None
    shape, strides, code = (
        (cloud.height, cloud.width),
        (cloud.row_step, cloud.point_step),
        "<>"[cloud.is_bigendian] + "f4",
    )
    points = np.stack([np.ndarray(shape, code, cloud.data, offsets[axis], strides).ravel() for axis in "xyz"])
    x, y, z = points[:, np.isfinite(points).all(axis=0) & points.any(axis=0)].astype(np.float64)
    step, (lowest, highest) = wanted.fov / wanted.width, wanted.elevations
    beam = ((np.arctan2(y, x) - wanted.start_angle + step / 2) % math.tau / step).astype(int)
    apart = (highest - lowest) / max(wanted.height - 1, 1) or step
    ring = np.rint((np.arctan2(z, np.hypot(x, y)) - lowest) / apart).astype(int)
    ranges, kept = (
        np.full((wanted.height, wanted.width), np.inf),
        (beam < wanted.width) & (ring >= 0) & (ring < wanted.height),
    )
    np.minimum.at(ranges, (ring[kept], beam[kept]), np.sqrt(x * x + y * y + z * z)[kept])
    return _with_limits(ranges, info)


def _scan(info: SensorInfo, scan: Any, yaw: float | None) -> np.ndarray | None:
    lidar, ranges = info.rays, np.asarray(scan.ranges, np.float32)
    assert lidar
    own = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
    angles = (lidar.mounts[0][2] if yaw is None else yaw) + (-own if lidar.upside_down else own)
    # An empty scan shows nothing, and must not read as a clear way.
    is_usable = len(ranges) and np.isfinite(angles).all()
    return resample(ranges, angles, scan.range_min, scan.range_max, lidar) if is_usable else None


def _array(message: Any) -> np.ndarray | None:
    shape = [axis.size for axis in message.layout.dim] or [len(message.data)]
    return np.array(message.data, np.float64).reshape(shape) if math.prod(shape) == len(message.data) else None


def known_map_of(message: Any) -> tuple[GridMap, KnownMap]:
    """From an OccupancyGrid. The second lasts only as long as the first is kept."""
    cells = np.array(message.data, np.int8).reshape(message.info.height, message.info.width)
    grid = GridMap(
        "the map", Occupancy(cells, message.info.resolution, planar(message.info.origin)), unknown_is_solid=True
    )
    return grid, KnownMap(grid, grid.walls)


def _fix(fix: Any) -> np.ndarray | None:
    return np.array([fix.latitude, fix.longitude, fix.altitude]) if fix.status.status >= 0 else None


def inputs_of(name: str, info: SensorInfo, lidar_yaw: float | None) -> Iterator[Input]:
    """None for a sensor that the bridge cannot supply."""
    if info.is_camera:
        camera = CameraInput(name, info)
        yield Input(f"{name}/camera_info", "sensor_msgs/msg/CameraInfo", camera.calibrate)
        yield Input(f"{name}/image_raw", "sensor_msgs/msg/Image", camera.read)
    elif info.kind == "point_cloud":
        yield Input(name, "sensor_msgs/msg/PointCloud2", lambda cloud: _cloud(info, cloud))
    elif info.kind == "laser_scan":
        yield Input(name, "sensor_msgs/msg/LaserScan", lambda scan: _scan(info, scan, lidar_yaw))
    elif info.kind == "pose":
        yield Input(name, "geometry_msgs/msg/PoseWithCovarianceStamped", lambda each: np.array(planar(each.pose.pose)))
    elif info.kind == "gps":
        yield Input(f"{name}/fix", "sensor_msgs/msg/NavSatFix", _fix)
    elif (message_type := stream_class(info).message_type) == "std_msgs/msg/Float32MultiArray":
        yield Input(name, message_type, _array)
