"""Writes a bag again as real recorders do, with whatever faults a test adds."""

import contextlib
import dataclasses
import sqlite3

from rosbags import rosbag1, rosbag2

from sim_node.hardware.bag import typestore

EPOCH = 1_700_000_000 * 10**9
WANTED = ("/cmd_vel", "/odom", "/scan", "/tf", "/tf_static", "/imu", "/joint_states")


@dataclasses.dataclass
class Entry:
    topic: str
    time: int  # ns, when it was received
    message: object


def headers(message):
    return [each.header for each in getattr(message, "transforms", [message]) if hasattr(each, "header")]


def shift_stamps(message, nanoseconds):
    for header in headers(message):
        stamp = header.stamp
        stamp.sec, stamp.nanosec = divmod(stamp.sec * 10**9 + stamp.nanosec + int(nanoseconds), 10**9)


def entries_of(bag):
    """With the dates of a real robot's clock."""
    with rosbag2.Reader(bag) as reader:
        wanted = [each for each in reader.connections if each.topic in WANTED]
        entries = [
            Entry(connection.topic, EPOCH + time, typestore(False).deserialize_cdr(data, connection.msgtype))
            for connection, time, data in reader.messages(wanted)
        ]
    for entry in entries:
        shift_stamps(entry.message, EPOCH)
    return entries


def write_bag(path, entries, kind="mcap"):
    """`kind` is mcap, db3 or ros1. A db3 file is left without message definitions, as those of Humble are."""
    is_ros1, connections, ours = kind == "ros1", {}, typestore(False)
    storage = rosbag2.StoragePlugin["MCAP" if kind == "mcap" else "SQLITE3"]
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=8, storage_plugin=storage) as writer:
        for entry in sorted(entries, key=lambda each: each.time):
            name = entry.message.__msgtype__
            if entry.topic not in connections:
                connections[entry.topic] = writer.add_connection(entry.topic, name, typestore=typestore(is_ros1))
            data = ours.serialize_cdr(entry.message, name)
            writer.write(connections[entry.topic], entry.time, ours.cdr_to_ros1(data, name) if is_ros1 else data)
    if kind == "db3":
        with contextlib.closing(sqlite3.connect(next(path.glob("*.db3")))) as database, database:
            database.execute("DELETE FROM message_definitions")
    return path
