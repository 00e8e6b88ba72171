"""The topics and frames of each robot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from sim_node.core.model import PERSON, GroupModel
from sim_node.plugins.info import SensorInfo
from sim_node.scenario.plans import GroupSpec
from sim_node.scenario.schema import RosSettings

MAP_FRAME = "map"


@dataclass(frozen=True)
class RobotNames:
    name: str
    namespace: str
    ros: RosSettings

    def topic(self, name: str) -> str:
        """Relative, so that the node's own namespace applies."""
        return f"{self.namespace}/{name}" if self.namespace else name

    @property
    def frame_prefix(self) -> str:
        return self.namespace if self.ros.tf == "shared" else ""

    def frame(self, name: str) -> str:
        """A name with a leading slash is someone else's frame, and is used as it is."""
        if name.startswith("/") or not self.frame_prefix:
            return name.removeprefix("/")
        return f"{self.frame_prefix}/{name}"

    def tf_topic(self, name: str) -> str:
        return f"/{name}" if self.ros.tf == "shared" or not self.namespace else self.topic(name)


def names_in(group: GroupModel, plan: GroupSpec) -> list[RobotNames]:
    """The names of those robots that have topics of their own."""
    if plan.ros.topics == "stacked" or plan.kind == PERSON:
        return []
    ros, given = plan.ros, group.roster.namespaces

    def namespace(name: str, number: int) -> str:
        return ros.namespace_of(name) if number < plan.count else given.get(number) or spawned_namespace(ros, name)

    numbers = group.roster.numbers.tolist()
    return [RobotNames(name, namespace(name, number), ros) for name, number in zip(group.names, numbers)]


def spawned_namespace(ros: RosSettings, name: str) -> str:
    """A namespace without {name} belongs to the group's first robot, so spawned ones go below it."""
    return ros.namespace_of(name) if "{name}" in ros.namespace else f"{ros.namespace}/{name}".lstrip("/")


def stacked_topic(group: str, name: str) -> str:
    return f"{group}/stacked/{name}"


def part_names(name: str, parts: int) -> list[str]:
    """A ring named ps has the topics ps0, ps1 and so on; a single sensor keeps its name."""
    return [name] if parts == 1 else [f"{name}{part}" for part in range(parts)]


@dataclass(frozen=True)
class SensorFrame:
    name: str
    pose: tuple[float, float, float, float]  # x, y, z, yaw from base_link


def sensor_frames(name: str, info: SensorInfo) -> list[SensorFrame]:
    """The frames of a sensor's parts; none if it is not mounted anywhere."""
    names = [part if info.frame else f"{part}_link" for part in part_names(info.frame or name, len(info.mounts))]
    return [SensorFrame(part, (x, y, info.height or 0.0, yaw)) for part, (x, y, yaw) in zip(names, info.mounts)]


def own_frames(sensors: Mapping[str, SensorInfo]) -> list[SensorFrame]:
    """Every frame that hangs from base_link, once."""
    frames = {frame.name: frame for name, info in sensors.items() for frame in sensor_frames(name, info)}
    taken = ("base_link", "base_footprint", "odom")
    return [frame for name, frame in frames.items() if name not in taken and not name.startswith("/")]
