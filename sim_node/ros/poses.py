"""Between ROS poses and x, y, yaw."""

from __future__ import annotations

import math
from typing import Any

from sim_node.core.transforms import yaw_of_quaternion


def heading(q: Any) -> float:
    """The yaw of a geometry_msgs Quaternion."""
    return yaw_of_quaternion(q.x, q.y, q.z, q.w)


def planar(pose: Any) -> tuple[float, float, float]:
    """x, y and yaw of a geometry_msgs Pose."""
    return pose.position.x, pose.position.y, heading(pose.orientation)


def set_planar(pose: Any, x: float, y: float, yaw: float) -> None:
    pose.position.x, pose.position.y = float(x), float(y)
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)


def height(simulation: Any, pose: Any) -> float | None:
    """A pose's z in a tank. On the ground it is passed over, since tools send the height of base_link."""
    return pose.position.z if simulation.view.model.physics == "aquatic" else None
