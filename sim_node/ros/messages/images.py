"""Cameras and 3D lidars on Image, CameraInfo and PointCloud2."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from sim_node.engine.projection import Projection
from sim_node.plugins.info import TO_OPTICAL
from sim_node.ros.messages.cdr import CdrWriter
from sim_node.ros.messages.readings import SensorStream
from sim_node.ros.messages.stream import Stamps

ENCODINGS = {"image": ("rgb8", 3), "depth_image": ("32FC1", 4), "id_image": ("32SC1", 4)}
FIELD_TYPES = {"<f4": 7, "<u2": 4}  # as PointField numbers them
XYZ = [(axis, "<f4") for axis in "xyz"]


class ProjectedStream(SensorStream):
    """The template ends where the pixels begin, and only the robots that somebody reads are drawn."""

    depth = 2

    @property
    def projection(self) -> Projection:
        assert self.info.projection
        return self.info.projection

    def rest(self, robot: int) -> bytes:
        return b""

    def messages(self, wanted: Sequence[int], stamps: Stamps) -> Iterable[tuple[int, bytes]]:
        for index in self.stamp(wanted, stamps):
            rest = self.rest(index)
            yield index, b"".join([self.template.message(index), rest, bytes(-len(rest) % 4)])


class CameraInfos(ProjectedStream):
    message_type, ending = "sensor_msgs/msg/CameraInfo", "/camera_info"

    def lay_out(self, frame: str) -> CdrWriter:
        width, height, focal = self.projection.width, self.projection.height, self.projection.focal_length
        matrix = np.array([[focal, 0, (width - 1) / 2, 0], [0, focal, (height - 1) / 2, 0], [0, 0, 1, 0]])
        message = CdrWriter().header(frame).put("I", height, width).text("plumb_bob").sequence("d", np.zeros(5))
        return message.put("d", *matrix[:, :3].flat, *np.eye(3).flat, *matrix.flat).put("I", *[0] * 6).put("B", False)


class Images(ProjectedStream):
    message_type, ending = "sensor_msgs/msg/Image", "/image_raw"

    def lay_out(self, frame: str) -> CdrWriter:
        (encoding, size), width, height = ENCODINGS[self.info.kind], self.projection.width, self.projection.height
        message = CdrWriter().header(frame).put("I", height, width).text(encoding).put("B", False)
        return message.put("I", width * size, height * width * size)

    def rest(self, robot: int) -> bytes:
        return self.sensor.read_one(robot).tobytes()


class PointClouds(ProjectedStream):
    """It has a row for each ring, and NaN where a beam hit nothing."""

    message_type = "sensor_msgs/msg/PointCloud2"
    point = np.dtype([*XYZ, ("intensity", "<f4"), ("ring", "<u2")], align=True)

    def lay_out(self, frame: str) -> CdrWriter:
        width, height, fields = self.projection.width, self.projection.height, self.point.fields
        assert fields is not None
        message = CdrWriter().header(frame).put("I", height, width, len(fields))
        for name, (kind, offset, *_) in fields.items():
            message.text(name).put("I", offset).put("B", FIELD_TYPES[kind.str]).put("I", 1)
        size = self.point.itemsize
        return message.put("B", False).put("I", size, width * size, height * width * size)

    @cached_property
    def _directions(self) -> np.ndarray:
        rays = self.projection.directions()
        return (rays @ TO_OPTICAL[:3, :3] if self.info.is_camera else rays).astype(np.float32)

    def rest(self, robot: int) -> bytes:
        cloud = np.zeros((*self._directions.shape[:2], self.point.itemsize // 4), np.float32)
        cloud[..., :3] = self.info.points(self.sensor.read_one(robot), self._directions)
        if not self.info.is_camera:
            cloud.view(self.point)["ring"][..., 0] = np.arange(len(cloud))[:, None]
        return cloud.tobytes() + bytes([False])  # is_dense


class DepthClouds(PointClouds):
    ending, point = "/points", np.dtype(XYZ)


# CameraInfo goes first, so that a node which answers an image has been sent it.
PROJECTED_STREAMS: dict[str, list[type[SensorStream]]] = {
    "image": [CameraInfos, Images],
    "depth_image": [CameraInfos, Images, DepthClouds],
    "id_image": [CameraInfos, Images],
    "point_cloud": [PointClouds],
}
