"""The frames of somebody else's robot, as its TF messages give them."""

from __future__ import annotations

from typing import Any

import numpy as np

from sim_node.core import limits
from sim_node.core.transforms import from_quaternion, inverse


def frame_name(frame_id: str) -> str:
    """ROS 1 drivers may put a slash in front."""
    return frame_id.lstrip("/")


class FrameGraph:
    """Keeps each frame's latest transform, which for a sensor's mount is the only one."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, list[float]]] = {}

    def add(self, stamped: Any) -> None:
        """Takes a TransformStamped, and passes over one that TF itself would refuse."""
        shift, turn = stamped.transform.translation, stamped.transform.rotation
        numbers = [shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w]
        if all(abs(number) <= limits.METRES for number in numbers) and any(numbers[3:]):
            self._parents[frame_name(stamped.child_frame_id)] = frame_name(stamped.header.frame_id), numbers

    def lineage(self, frame: str) -> dict[str, np.ndarray]:
        """The frame's (4, 4) pose in itself and in each of its ancestors, from the nearest up."""
        frame = frame_name(frame)
        poses = {frame: np.eye(4)}
        while frame in self._parents and (parent := self._parents[frame][0]) not in poses:
            numbers = self._parents[frame][1]
            poses[parent], frame = from_quaternion(numbers[:3], numbers[3:]) @ poses[frame], parent
        return poses

    def pose(self, frame: str, within: str) -> np.ndarray | None:
        """(4, 4), or None if nothing connects the two."""
        own, other = self.lineage(frame), self.lineage(within)
        return next((inverse(other[shared]) @ pose for shared, pose in own.items() if shared in other), None)
