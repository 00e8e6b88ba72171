"""Bodies that follow real robots' pose topics."""

from __future__ import annotations

import math

from rclpy.serialization import deserialize_message

from sim_node.messages.names import names_in
from sim_node.ros.commands import ANY_PUBLISHER
from sim_node.ros.inboxes import FleetNode, Inbox
from sim_node.ros.poses import planar
from sim_node.ros.session import message_class
from sim_node.simulation.api import Simulation
from sim_node.simulation.engine import Engine

MESSAGE_TYPES = {
    "pose": "geometry_msgs/msg/PoseStamped",
    "pose_with_covariance": "geometry_msgs/msg/PoseWithCovarianceStamped",
    "odometry": "nav_msgs/msg/Odometry",
}


class Mirrors:
    def __init__(self, node: FleetNode, simulation: Simulation) -> None:
        self._node, self._simulation = node, simulation
        self._followed: dict[str, tuple[Inbox, tuple[float, float, float]]] = {}
        self._latest: dict[str, tuple[float, float, float]] = {}

    def serve(self, engine: Engine) -> None:
        earlier, self._followed = self._followed, {}
        for crew in engine.crews.values():
            if mirror := crew.plan.ros.mirror:
                for robot in names_in(crew.group, crew.plan):
                    topic = mirror.topic if mirror.topic.startswith("/") else robot.topic(mirror.topic)
                    if robot.name in earlier:
                        inbox, _ = earlier.pop(robot.name)
                    else:
                        inbox = self._node.open_inbox(MESSAGE_TYPES[mirror.type], topic, ANY_PUBLISHER)
                    self._followed[robot.name] = inbox, mirror.origin
        for inbox, _ in earlier.values():
            inbox.close()
        # A reset does not move a real robot.
        self._latest = {name: pose for name, pose in self._latest.items() if name in self._followed}
        for name, pose in self._latest.items():
            self._simulation.place(name, pose)

    def take(self) -> None:
        for name, (inbox, (x0, y0, yaw0)) in self._followed.items():
            if raw := inbox.take():
                pose = deserialize_message(raw, message_class(inbox.message_type)).pose
                x, y, yaw = planar(getattr(pose, "pose", pose))
                # A tracker that has lost its robot may send NaN.
                if abs(x) + abs(y) + abs(yaw) < 1e6:
                    cos, sin = math.cos(yaw0), math.sin(yaw0)
                    self._latest[name] = x0 + cos * x - sin * y, y0 + sin * x + cos * y, yaw0 + yaw
                    self._simulation.place(name, self._latest[name])
