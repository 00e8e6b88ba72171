"""Gazebo's sensor tags as our sensors."""

from __future__ import annotations

import math
import re
from collections import Counter
from typing import Any

import numpy as np
import shapely

from sim_node.core import limits
from sim_node.core.params import NAME_PATTERN
from sim_node.core.transforms import inverse, moved, rpy_of, transform, yaw_of
from sim_node.io.xml_text import Tag
from sim_node.plugins.info import TO_OPTICAL
from sim_node.plugins.sensors.imaging import MAX_FOV
from sim_node.scenario.importers.gazebo.cameras import CAMERA_TYPES, cameras_of
from sim_node.scenario.importers.gazebo.plugin_settings import GzBridge, PluginSettings
from sim_node.scenario.importers.gazebo.sdf import pose_in
from sim_node.scenario.importers.gazebo.shapes import Meshes
from sim_node.scenario.importers.notes import Notes, ros_name, rounded
from sim_node.scenario.links import LinkTree

RAY_TYPES = ("ray", "gpu_ray", "lidar", "gpu_lidar")
# Words in a link's name, and the topic and settings of the sensor that they stand for.
GUESSES: list[tuple[str, str, dict[str, Any], str]] = [
    (
        "laser|lidar|scan",
        "scan",
        {"type": "lidar", "start_angle": -math.pi, "range_min": 0.1, "range_max": 12, "rate": 10},
        "a lidar of 360 beams, 12 m and 10 Hz",
    ),
    ("(^|[_/])imu", "imu", {"type": "imu", "rate": 50}, "an IMU"),
]
# A sensor that is tilted by less than this many radians counts as level.
MAX_TILT = math.radians(10)


class SensorTags:
    def __init__(self, tree: LinkTree, base: str, bridge: GzBridge, meshes: Meshes, notes: Notes, is_sdf: bool) -> None:
        self._tree, self._base, self._bridge, self._meshes, self._notes, self._is_sdf = (
            tree,
            base,
            bridge,
            meshes,
            notes,
            is_sdf,
        )
        self.blocks: dict[str, dict[str, Any]] = {}
        self.topics: dict[str, str] = {}
        self._placed = {base}
        rays = (tag for link in tree.links.values() for tag in link.sensors if tag.get("type") in RAY_TYPES)
        self._ranging = Counter(block["type"] for tag in rays if (block := _rays(tag, _settings_of(tag))))
        for name, link in list(tree.links.items()):
            for tag in link.sensors:
                self._read(tag, name)

    def _read(self, tag: Tag, link: str) -> None:
        kind, plugin, settings = tag.get("type", ""), tag.first("plugin[@filename]"), _settings_of(tag)
        title = f"the {kind} sensor '{tag.get('name')}'"
        if kind in CAMERA_TYPES:
            self._read_camera(tag, link, settings, title)
            return
        if kind in RAY_TYPES:
            block = _rays(tag, settings)
        elif kind == "imu":
            block = _imu(tag, settings)
        elif kind in ("gps", "navsat"):
            block = {"type": "gps", "noise": tag.number("gps/position_sensing/horizontal/noise/stddev", 0)}
            self._notes.assumed.append(f"{title} has its datum at latitude and longitude 0. Set its `datum`")
        elif kind == "contact":
            block = self._bumper(link)
            self._notes.assumed.append(f"{title} publishes a Bool")
        else:
            block = None
        usual = (
            {"lidar": "scan", "lidar3d": "points", "gps": "gps/fix", "bumper": "bumper_states"}.get(
                block["type"], block["type"]
            )
            if block
            else ""
        )
        if "ros" in settings.kind:
            private = usual if settings.word("topic_name") or block is None or block["type"] == "bumper" else "~/out"
            topic = settings.topic(private, "topic_name", "bumperTopicName").replace(
                "~", plugin.get("name", "") if plugin is not None else ""
            )
        else:
            own = tag.word("topic", "contact/topic").strip("/")
            topic = self._bridge.ros(own + "/points" * (usual == "points") if own else usual)[0]
        frame = settings.word("frame_name", "frame_id") or tag.word("gz_frame_id", "ignition_frame_id", "frame_id")
        if block and block["type"] != "bumper":
            block = self._mounted(block, link, self._tree.links[link].pose @ pose_in(tag), frame.strip("/"), title)
        if block is None:
            self._notes.ignored.append(title)
            self._notes.warnings.append(f"{title} is not simulated")
            return
        self._add({**block, "rate": tag.number("update_rate", 0)}, topic, title)

    def _read_camera(self, tag: Tag, link: str, settings: PluginSettings, title: str) -> None:
        """Its images are in the description's own optical frame, if the one that it names is such a frame."""
        links, frame = (
            self._tree.links,
            settings.word("frame_name") or tag.word("camera/optical_frame_id", "gz_frame_id"),
        )
        own, frame = links[link].pose @ pose_in(tag), frame.strip("/")
        pose = inverse(links[self._base].pose) @ own
        roll, pitch, yaw = rpy_of(pose)
        if abs(math.sin(roll)) > 0.02 or tag.number("camera/horizontal_fov", 1) > MAX_FOV:
            self._notes.ignored.append(title)
            self._notes.warnings.append(f"{title} is rolled to one side, or is no pinhole, and so is not simulated")
            return
        is_optical = frame in links and np.allclose(links[frame].pose[:3, :3], (own @ TO_OPTICAL)[:3, :3], atol=2e-3)
        if is_optical:
            pose[:3, 3] = (inverse(links[self._base].pose) @ links[frame].pose)[:3, 3]
        elif frame in links:
            self._notes.assumed.append(f"{title} has an optical frame of its own, since {frame} is none")
        place = {
            "mount": rounded([*pose[:2, 3], yaw]),
            "height": float(pose[2, 3]),
            "pitch": pitch,
            "upside_down": abs(roll) > 1,
        }
        place["optical_frame"] = frame if is_ros_path(frame) and (is_optical or frame not in links) else None
        for block, topics in cameras_of(tag, settings, self._bridge):
            name = self._add({**block, **place, "rate": tag.number("update_rate", 30)}, topics.pop("image_raw"), title)
            self.topics |= {f"{name}/{key}": each for key, each in topics.items() if each not in self.topics.values()}

    def add_imu_plugin(self, settings: PluginSettings) -> None:
        """In ROS 1 an IMU may be a plug-in of the whole model."""
        link = settings.word("body_name") if settings.word("body_name") in self._tree.links else self._base
        frame, title = settings.word("frame_id", "frame_name").strip("/"), f"the IMU of {settings.name}"
        block = self._mounted(_imu(Tag("sensor"), settings), link, self._tree.links[link].pose, frame, title)
        assert block
        self._add({**block, "rate": settings.size("update_rate")}, settings.topic("imu", "topic_name"), title)

    def guess_from_links(self) -> None:
        """A real robot's description has no sensor tags, but it has the frames that its drivers use."""
        for words, topic, block, what in GUESSES:
            named = [name for name in self._tree.links if re.search(words, name.lower())]
            # The last in a chain is the one that measures. The others are its mount.
            link = max(named, key=lambda name: len(self._tree.joints_above(name)), default=None)
            if link and (mounted := self._mounted(block, link, self._tree.links[link].pose, link, what)):
                self._add(mounted, topic, what)
                self._notes.read.pop()
                self._notes.assumed.append(f"{what} at the link {link}, on {topic}")

    def _add(self, block: dict[str, Any], topic: str, title: str) -> str:
        last = topic.rpartition("/")[2]
        usual = {"lidar": "scan", "lidar3d": "points", "depth_camera": "depth"}.get(block["type"], block["type"])
        # The first of a kind has the name that controllers and tests expect, unless its topic tells it from others.
        wanted = last if last not in ("out", "") and self._ranging[block["type"]] > 1 else usual
        name = ros_name(wanted, {*self.blocks, "odom", "cmd_vel", "joint_states", "ground_truth"})
        self.blocks[name] = {
            key: rounded(value) if isinstance(value, float) else value
            for key, value in block.items()
            if value or key in ("height", "start_angle", "lowest", "highest")
        }
        ours = name + {"camera": "/image_raw", "depth_camera": "/image_raw", "gps": "/fix"}.get(block["type"], "")
        self.topics[ours] = topic if topic not in self.topics.values() else ours
        self._notes.read.append(f"{title} as '{name}', on {self.topics[ours]}")
        return name

    def _mounted(
        self, block: dict[str, Any], link: str, pose: np.ndarray, frame: str, title: str
    ) -> dict[str, Any] | None:
        """`pose` is the sensor's own in the model. Its data must agree with TF, so a frame that exists decides."""
        tree, frame = self._tree, frame or link
        if frame in tree.links and not np.allclose(tree.links[frame].pose, pose, atol=1e-3):
            if self._is_sdf and frame not in self._placed:
                tree.links[frame].pose = pose
            elif self._is_sdf:
                frame = ""
            else:
                self._notes.assumed.append(f"{title} measures from its frame {frame}, and not from its own pose")
                pose = tree.links[frame].pose
        self._placed.add(frame)
        pose = inverse(tree.links[self._base].pose) @ pose
        if abs(pose[2, 2]) < math.cos(MAX_TILT):
            if block["type"] not in ("imu", "gps"):
                return None
            self._notes.assumed.append(f"{title} is level, in a frame of its own")
            pose, frame = transform(pose[:3, 3]), ""
        place = {"mount": rounded([*pose[:2, 3], yaw_of(pose)]), "upside_down": bool(pose[2, 2] < 0)}
        return {**block, **place, "height": float(pose[2, 3]), "frame": frame if is_ros_path(frame) else None}

    def _bumper(self, link: str) -> dict[str, Any]:
        """It covers the arc in which its link's shapes lie, as seen from the base."""
        points = moved(
            inverse(self._tree.links[self._base].pose), self._meshes.points(self._tree.links[link].collisions)
        )
        if not len(points) or shapely.multipoints(points[:, :2]).convex_hull.intersects(shapely.Point(0, 0)):
            return {"type": "bumper"}
        places = points[:, 0] + 1j * points[:, 1]
        angles = np.angle(places / places.mean())
        middle = np.angle(places.mean()) + (angles.max() + angles.min()) / 2
        return {"type": "bumper", "bearing": float(middle), "fov": float(np.ptp(angles))}


def _settings_of(sensor: Tag) -> PluginSettings:
    plugin = sensor.first("plugin[@filename]")
    return PluginSettings("", "", ()) if plugin is None else PluginSettings.of_plugin(plugin)


def _rays(tag: Tag, settings: PluginSettings) -> dict[str, Any] | None:
    if (rays := tag.first("ray", "lidar")) is None:
        raise tag.error(f"'{tag.get('name')}' has no <ray> or <lidar>. Add one, with its scan and range.")
    output, across = settings.word("output_type"), "scan/horizontal"
    first, last = rays.number(f"{across}/min_angle", 0), rays.number(f"{across}/max_angle", 0)
    beams = round(rays.number(f"{across}/samples", 640) * rays.number(f"{across}/resolution", 1))
    shared = {"range_min": rays.number("range/min", 0), "range_max": rays.number("range/max", 10)}
    shared["noise"] = rays.number("noise/stddev", 0) or settings.size("gaussian_noise") or 0.0
    if output.endswith("Range") or "rosrange" in settings.kind or "sonar" in settings.kind:
        radiation = "infrared" if settings.word("radiation_type", "radiation") == "infrared" else "ultrasound"
        return {"type": "range", **shared, "fov": min(abs(last - first), math.pi), "radiation": radiation}
    fan = {**shared, "beams": beams, "fov": min(abs(last - first), math.tau) or 1e-3, "start_angle": min(first, last)}
    rings = round(rays.number("scan/vertical/samples", 1))
    is_cloud = "PointCloud" in output or "velodyne" in settings.kind or "blocklaser" in settings.kind
    if is_cloud or (rings > 1 and "LaserScan" not in output):
        lowest, highest = sorted(rays.number(f"scan/vertical/{end}_angle", 0) for end in ("min", "max"))
        return {"type": "lidar3d", **fan, "rings": rings, "lowest": lowest, "highest": highest}
    return {"type": "lidar", **fan}


def _imu(tag: Tag, settings: PluginSettings) -> dict[str, Any]:
    both = settings.size("gaussian_noise") or 0.0
    gyro = tag.number("imu/angular_velocity/z/noise/stddev", 0) or tag.number("imu/noise/rate/stddev", 0)
    linear = tag.number("imu/linear_acceleration/x/noise/stddev", 0) or tag.number("imu/noise/accel/stddev", 0)
    return {
        "type": "imu",
        "gyro_noise": gyro or [both, *settings.numbers("rateGaussianNoise")][-1],
        "gyro_bias": tag.number("imu/angular_velocity/z/noise/bias_mean", 0),
        "acceleration_noise": linear or settings.size("accelGaussianNoise") or both,
    }


def is_ros_path(name: str) -> bool:
    return all(re.fullmatch(NAME_PATTERN, part) and len(part) <= limits.NAME_LENGTH for part in name.split("/"))
