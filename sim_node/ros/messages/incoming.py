"""Commands as they arrive on the wire."""

from __future__ import annotations

import struct

import numpy as np

from sim_node.core.transforms import yaw_of_quaternion
from sim_node.ros.messages.cdr import CdrReader

TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
FLOAT_ARRAY = "std_msgs/msg/Float64MultiArray"
ACKERMANN = "ackermann_msgs/msg/AckermannDriveStamped"
GOAL, BOOL = "geometry_msgs/msg/PoseStamped", "std_msgs/msg/Bool"
CMD_VEL_TYPES = {"twist": TWIST, "stamped": TWIST_STAMPED}

_SIX_DOUBLES = struct.Struct("<6d")


def read_twist(message: bytes, message_type: str) -> tuple[float, ...]:
    """Linear x, y, z, then angular x, y, z. A stamp is passed over: commands age from when they arrive."""
    if message_type == TWIST and message[1] & 1:
        return _SIX_DOUBLES.unpack_from(message, 4)
    reader = CdrReader(message)
    if message_type == TWIST_STAMPED:
        reader.read("i", 2)
        reader.skip_text()
    return tuple(reader.read("d", 6))


def read_ackermann(message: bytes) -> np.ndarray:
    """Speed and steering angle. The rates that it asks for are left to the drive's own limits."""
    reader = CdrReader(message)
    reader.read("i", 2)
    reader.skip_text()
    steering, _, speed = reader.read("f", 3)
    return np.array([speed, steering], np.float64)


def read_float_array(message: bytes) -> np.ndarray:
    reader = CdrReader(message)
    for _ in range(reader.read("I")[0]):
        reader.skip_text()
        reader.read("I", 2)
    (padding,) = reader.read("I")
    return reader.sequence("d")[padding:].astype(np.float64)


def read_goal(message: bytes) -> tuple[str, list[float]]:
    """A PoseStamped's frame, and its x, y and yaw. A quaternion of zeros stands for any yaw."""
    reader = CdrReader(message)
    reader.read("i", 2)
    frame = reader.sequence("B").tobytes().rstrip(b"\0").decode(errors="replace")
    x, y, _, *turn = reader.read("d", 7)
    return frame, [x, y, yaw_of_quaternion(*turn)] if any(turn) else [x, y]
