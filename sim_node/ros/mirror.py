"""Bodies that follow real robots' pose topics."""

from __future__ import annotations

import math

from rclpy.serialization import deserialize_message

from sim_node.ros.commands import ANY_PUBLISHER
from sim_node.ros.dds.session import message_class
from sim_node.ros.dds.subscriptions import FleetNode, PolledSubscription
from sim_node.ros.messages.names import names_in
from sim_node.ros.poses import planar
from sim_node.simulation.api import Simulation
from sim_node.simulation.view import WorldView

MESSAGE_TYPES = {
    "pose": "geometry_msgs/msg/PoseStamped",
    "pose_with_covariance": "geometry_msgs/msg/PoseWithCovarianceStamped",
    "odometry": "nav_msgs/msg/Odometry",
}


class Mirrors:
    def __init__(self, node: FleetNode, simulation: Simulation) -> None:
        self._node, self._simulation = node, simulation
        self._followed: dict[str, tuple[PolledSubscription, tuple[float, float, float]]] = {}
        self._latest: dict[str, tuple[float, float, float]] = {}

    def rebuild(self, view: WorldView) -> None:
        earlier, self._followed = self._followed, {}
        for fleet in view.fleets.values():
            if mirror := fleet.plan.ros.mirror:
                for robot in names_in(fleet.group, fleet.plan):
                    topic = mirror.topic if mirror.topic.startswith("/") else robot.topic(mirror.topic)
                    if robot.name in earlier:
                        subscription, _ = earlier.pop(robot.name)
                    else:
                        subscription = self._node.open_subscription(MESSAGE_TYPES[mirror.type], topic, ANY_PUBLISHER)
                    self._followed[robot.name] = subscription, mirror.origin
        for subscription, _ in earlier.values():
            subscription.close()
        # A reset does not move a real robot.
        self._latest = {name: pose for name, pose in self._latest.items() if name in self._followed}
        for name, pose in self._latest.items():
            self._simulation.place(name, pose)

    def poll(self) -> None:
        for name, (subscription, (x0, y0, yaw0)) in self._followed.items():
            if raw := subscription.take():
                pose = deserialize_message(raw, message_class(subscription.message_type)).pose
                x, y, yaw = planar(getattr(pose, "pose", pose))
                # A tracker that has lost its robot may send NaN.
                if abs(x) + abs(y) + abs(yaw) < 1e6:
                    cos, sin = math.cos(yaw0), math.sin(yaw0)
                    self._latest[name] = x0 + cos * x - sin * y, y0 + sin * x + cos * y, yaw0 + yaw
                    self._simulation.place(name, self._latest[name])
