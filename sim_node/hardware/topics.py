"""Which of a bag's topics belong to the robot."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sim_node.core.errors import InputError, suggest
from sim_node.hardware.bag import ACKERMANN, TF, Bag
from sim_node.ros.messages.incoming import CMD_VEL_TYPES

COMMAND_TYPES = (*CMD_VEL_TYPES.values(), ACKERMANN)
ODOMETRY, SCAN = "nav_msgs/msg/Odometry", "sensor_msgs/msg/LaserScan"
IMU, JOINTS = "sensor_msgs/msg/Imu", "sensor_msgs/msg/JointState"
MAX_SCAN_TOPICS = 8


@dataclass(frozen=True)
class TopicOptions:
    """What the user has chosen."""

    cmd_vel: str | None = None
    odom: str | None = None
    scans: Sequence[str] = ()


@dataclass(frozen=True)
class RobotTopics:
    commands: str | None
    odometry: str | None
    scans: list[str]  # the likeliest to be a driver's own comes first
    imu: str | None
    joints: str | None
    tf: list[str]
    notes: list[str]

    @property
    def namespace(self) -> str:
        """What the main topics share, without slashes at its ends. Alone, a topic shows none."""
        main = [topic for topic in (self.commands, self.odometry, *self.scans[:1]) if topic]
        return _shared_namespace(main) if len(main) > 1 else ""


def _shared_namespace(topics: Sequence[str]) -> str:
    return posixpath.commonpath([posixpath.dirname(topic) or "/" for topic in topics]).strip("/")


def _last(topic: str) -> str:
    return topic.rpartition("/")[2]


def _checked(bag: Bag, option: str, topic: str, types: Sequence[str]) -> str:
    known = [name for name, each in bag.topics.items() if each.type in types]
    if (topic := f"/{topic.lstrip('/')}") not in known:
        hint = suggest(topic, known) if known else "It has no topic of that type."
        raise InputError(f"{option} {topic}: {bag.path} has no {' or '.join(map(_last, types))} there. {hint}")
    return topic


def choose_topics(bag: Bag, options: TopicOptions) -> RobotTopics:
    commands = options.cmd_vel and _checked(bag, "--cmd-vel", options.cmd_vel, COMMAND_TYPES)
    odometry = options.odom and _checked(bag, "--odom", options.odom, [ODOMETRY])
    scans = [_checked(bag, "--scan", topic, [SCAN]) for topic in dict.fromkeys(options.scans)]
    notes: list[str] = []

    def ranked(types: Sequence[str], unlikeliness: Callable[[str], Any]) -> list[str]:
        """In a bag of several robots, only those in the namespace of the topics chosen so far."""
        found, anchor = [name for name, each in bag.topics.items() if each.type in types], odometry or commands
        shared = {name: len(_shared_namespace([name, anchor or "".join(scans[:1])])) for name in found}
        own = [name for name in found if shared[name] == max(shared.values())]
        return sorted(own, key=lambda name: (unlikeliness(name), len(name), name))

    def first(what: str, option: str, found: list[str]) -> str | None:
        if len(found) > 1:
            notes.append(f"{found[0]} was taken as the {what}, and not {', '.join(found[1:6])}. {option} chooses.")
        return next(iter(found), None)

    # A filter's or a simulator's pose says less about the wheels than the driver's own odometry.
    odometry = odometry or first(
        "odometry", "--odom", ranked([ODOMETRY], lambda name: (_last(name) != "odom", "odom" not in name))
    )
    commands = commands or first(
        "commands",
        "--cmd-vel",
        ranked(
            COMMAND_TYPES, lambda name: (_last(name) != "cmd_vel", not any(word in name for word in ("cmd", "command")))
        ),
    )
    scans = scans or ranked([SCAN], lambda name: _last(name) != "scan")
    if len(scans) > MAX_SCAN_TOPICS:
        notes.append(f"Only {MAX_SCAN_TOPICS} of {len(scans)} scan topics were read. --scan chooses.")
    imu, joints = (next(iter(ranked([kind], len)), None) for kind in (IMU, JOINTS))
    # Each robot may have its own TF topics, with the same frames in them.
    home = odometry or commands or "".join(scans[:1])
    tf = [
        name for name, each in bag.topics.items() if each.type == TF and home.startswith(name.rpartition("/")[0] + "/")
    ]
    return RobotTopics(commands, odometry, scans[:MAX_SCAN_TOPICS], imu, joints, tf, notes)
