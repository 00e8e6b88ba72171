"""Joins robots that each have a TF tree of their own into one, which is all that one rviz can show.

Its argument is a JSON file that `launch.rviz` writes. Each topic is repeated under `fleet/`, with the robot's
namespace in front of every frame but the map's.
"""

from __future__ import annotations

import functools
import json
import sys
import threading
from pathlib import Path
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data

from sim_node.ros.dds.session import message_class, ros_context
from sim_node.simulation.signals import on_interrupt

TFMessage = message_class("tf2_msgs/msg/TFMessage")
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class FleetRelay:
    def __init__(self, node: Node, plan: dict[str, Any]) -> None:
        self._shared_frame = plan["shared_frame"]
        self._tf = node.create_publisher(TFMessage, "fleet/tf", 100)
        self._tf_static = node.create_publisher(TFMessage, "fleet/tf_static", LATCHED)
        self._static: dict[str, Any] = {}
        for topic, prefix in plan["trees"].items():
            node.create_subscription(TFMessage, topic, functools.partial(self._on_tf, prefix), 100)
            node.create_subscription(TFMessage, f"{topic}_static", functools.partial(self._on_static, prefix), LATCHED)
        for topic, (message_type, prefix) in plan["topics"].items():
            publisher = node.create_publisher(message_class(message_type), f"fleet/{topic}", 5)
            relay = functools.partial(self._on_message, prefix, publisher)
            node.create_subscription(message_class(message_type), topic, relay, qos_profile_sensor_data)

    def _frame(self, prefix: str, frame: str) -> str:
        return f"{prefix}/{frame}" if prefix and frame != self._shared_frame else frame

    def _prefixed(self, prefix: str, message: Any) -> Any:
        for transform in message.transforms:
            transform.header.frame_id = self._frame(prefix, transform.header.frame_id)
            transform.child_frame_id = self._frame(prefix, transform.child_frame_id)
        return message

    def _on_tf(self, prefix: str, message: Any) -> None:
        self._tf.publish(self._prefixed(prefix, message))

    def _on_static(self, prefix: str, message: Any) -> None:
        self._static.update({each.child_frame_id: each for each in self._prefixed(prefix, message).transforms})
        self._tf_static.publish(TFMessage(transforms=list(self._static.values())))

    def _on_message(self, prefix: str, publisher: Any, message: Any) -> None:
        message.header.frame_id = self._frame(prefix, message.header.frame_id)
        publisher.publish(message)


def main() -> None:
    interrupted = threading.Event()
    with on_interrupt(interrupted.set), ros_context(sys.argv) as context:
        node, executor = Node("fleet_relay", context=context), SingleThreadedExecutor(context=context)
        FleetRelay(node, json.loads(Path(sys.argv[1]).read_text()))
        executor.add_node(node)
        while not interrupted.is_set():
            executor.spin_once(timeout_sec=0.1)


if __name__ == "__main__":
    main()
