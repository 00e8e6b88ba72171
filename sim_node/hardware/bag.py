"""Reads ROS 1 and ROS 2 bags. Only standard types are read, so the definitions in a bag are neither needed nor run."""

from __future__ import annotations

import collections
import contextlib
import functools
import heapq
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sim_node.core.errors import InputError, SimError

# Of the topics that are read, together.
MAX_MESSAGES = 5_000_000
ROS1_MAGIC = b"#ROSBAG V"
TF = "tf2_msgs/msg/TFMessage"
ACKERMANN = "ackermann_msgs/msg/AckermannDriveStamped"
ALIASES = {"tf/msg/tfMessage": TF}
_ACKERMANN_FIELDS = ("steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk")
_OTHER_DEFINITIONS = {
    TF: "geometry_msgs/TransformStamped[] transforms",
    "ackermann_msgs/msg/AckermannDrive": "\n".join(f"float32 {name}" for name in _ACKERMANN_FIELDS),
    ACKERMANN: "std_msgs/Header header\nackermann_msgs/AckermannDrive drive",
}


class Topic(NamedTuple):
    type: str
    messages: int
    best_effort: bool


@functools.cache
def typestore(is_ros1: bool) -> Any:
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    for name, text in _OTHER_DEFINITIONS.items():
        if name not in store.fielddefs:
            store.register(get_types_from_msg(text, name))
    return store


def _absolute(topic: str) -> str:
    return f"/{topic.lstrip('/')}"


def _type_of(connection: Any) -> str:
    return ALIASES.get(connection.msgtype, connection.msgtype)


class Bag:
    """Close it after use."""

    def __init__(self, path: Path) -> None:
        self.path, self.notes = path, list[str]()
        self.undecodable = collections.Counter[str]()  # by topic
        self._stack, self._readers, self._is_ros1 = contextlib.ExitStack(), list[Any](), False
        try:
            with self._reading():
                self._open()
                self.topics = self._list_topics()
                self._start = min(reader.start_time for reader in self._readers)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._stack.close()

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except SimError:
            raise
        except Exception as error:  # sqlite, a decompressor or a parser may raise anything on a damaged file
            reason = (str(error) or type(error).__name__).splitlines()[0][:200].rstrip(".")
            repair = "`rosbag reindex`" if self._is_ros1 else "`ros2 bag reindex` or `mcap recover`"
            raise InputError(
                f"{self.path}: cannot be read as a bag ({reason}). If it was cut short, try {repair}."
            ) from None

    def _open(self) -> None:
        path = self.path.parent if self.path.name == "metadata.yaml" and self.path.is_file() else self.path
        if path.is_dir():
            self._open_folder(path)
            return
        if not path.is_file():
            raise InputError(f"{path}: there is no such file or folder. Name a bag's folder, or its file.")
        with path.open("rb") as file:
            self._is_ros1 = file.read(len(ROS1_MAGIC)) == ROS1_MAGIC
        if not self._is_ros1 and path.suffix not in (".mcap", ".db3"):
            raise InputError(f"{path}: is no bag. Name a ROS 2 bag's folder, or a .mcap, .db3 or ROS 1 .bag file.")
        reader: Any = rosbag1.Reader(path) if self._is_ros1 else rosbag2.Reader(path)
        self._readers = [self._stack.enter_context(reader)]

    def _open_folder(self, folder: Path) -> None:
        files = sorted(each for each in folder.iterdir() if each.suffix in (".mcap", ".db3") and each.is_file())
        has_metadata = (folder / "metadata.yaml").is_file()
        if not files and not has_metadata:
            raise InputError(f"{folder}: holds no ROS 2 bag. Name a bag's own folder, or a ROS 1 .bag file.")
        try:
            self._readers = [self._stack.enter_context(rosbag2.Reader(folder))]
        except (rosbag2.ReaderError, FileNotFoundError):
            # A recorder that is killed leaves no metadata, and renaming a bag's files makes it wrong.
            if not files:
                raise
            self._readers = [self._stack.enter_context(rosbag2.Reader(each)) for each in files]
            self.notes.append("metadata.yaml is missing or does not fit, so the bag's files were read without it.")

    def _list_topics(self) -> dict[str, Topic]:
        """A topic that has several types keeps the one with the most messages."""
        counts, best_effort = collections.Counter[tuple[str, str]](), set[str]()
        for connection in (each for reader in self._readers for each in reader.connections):
            counts[_absolute(connection.topic), _type_of(connection)] += connection.msgcount
            offered = getattr(connection.ext, "offered_qos_profiles", ())
            if any(qos.reliability.name == "BEST_EFFORT" for qos in offered):
                best_effort.add(_absolute(connection.topic))
        rising = reversed(counts.most_common())
        return {name: Topic(kind, count, name in best_effort) for (name, kind), count in rising if count}

    def seconds(self, stamp: Any) -> float:
        """A header's stamp, from the start of the bag."""
        return (stamp.sec * 10**9 + stamp.nanosec - self._start) / 1e9

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, Any]]:
        """Each topic, the seconds from the bag's start until it was received, and the message."""
        if sum(self.topics[name].messages for name in topics) > MAX_MESSAGES:
            raise InputError(f"{self.path}: has more than {MAX_MESSAGES:,} messages to read. Cut a part out of it.")
        wanted, store = {(name, self.topics[name].type) for name in topics}, typestore(self._is_ros1)
        decode, streams = store.deserialize_ros1 if self._is_ros1 else store.deserialize_cdr, []
        for reader in self._readers:
            if own := [each for each in reader.connections if (_absolute(each.topic), _type_of(each)) in wanted]:
                streams.append(reader.messages(own))
        with self._reading():
            for connection, time, data in heapq.merge(*streams, key=lambda each: each[1]):
                try:
                    message = decode(data, _type_of(connection))
                except Exception:  # the generated decoders check little
                    self.undecodable[_absolute(connection.topic)] += 1
                else:
                    yield _absolute(connection.topic), (time - self._start) / 1e9, message
