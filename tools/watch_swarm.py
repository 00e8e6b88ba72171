"""Start a command that launches the swarm, and succeed once ROS shows a robot that scans, has TF and is driven."""

from __future__ import annotations

import math
import signal
import subprocess
import sys
import time

import rclpy
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage  # type: ignore[attr-defined]  # mypy finds tools/tf2_msgs

DISTANCE = 0.3
# The first run compiles kernels.
TIMEOUT = 600


def watch(launch: subprocess.Popen) -> list[str]:
    """Returns what was not seen."""
    awaited = {"a scan of a wall", "a transform", "a robot that moves"}
    positions: list[tuple[float, float]] = []

    def on_scan(scan: LaserScan) -> None:
        if any(scan.range_min < distance < scan.range_max for distance in scan.ranges):
            awaited.discard("a scan of a wall")

    def on_transforms(message: TFMessage) -> None:
        if message.transforms:
            awaited.discard("a transform")

    def on_odometry(odometry: Odometry) -> None:
        positions.append((odometry.pose.pose.position.x, odometry.pose.pose.position.y))
        if math.dist(positions[0], positions[-1]) > DISTANCE:
            awaited.discard("a robot that moves")

    node = rclpy.create_node("watch_swarm")
    node.create_subscription(LaserScan, "/robot_0/scan", on_scan, qos_profile_sensor_data)
    node.create_subscription(TFMessage, "/tf", on_transforms, qos_profile_sensor_data)
    node.create_subscription(Odometry, "/robot_0/odom", on_odometry, qos_profile_sensor_data)
    deadline = time.monotonic() + TIMEOUT
    while awaited and launch.poll() is None and time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.1)
    return sorted(awaited)


def main() -> None:
    rclpy.init(args=[])
    with subprocess.Popen(sys.argv[1:]) as launch:
        try:
            unseen = watch(launch)
        finally:
            launch.send_signal(signal.SIGINT)
    rclpy.shutdown()
    if unseen:
        sys.exit(f"ROS never showed {', or '.join(unseen)}.")
    sys.exit(launch.returncode)


if __name__ == "__main__":
    main()
