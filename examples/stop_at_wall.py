"""A plain ROS 2 node: drives ahead, and stops `distance` metres before whatever is in the way."""

from __future__ import annotations

import contextlib
import math

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan


class StopAtWall(Node):
    def __init__(self) -> None:
        super().__init__("stop_at_wall")
        self.distance = self.declare_parameter("distance", 0.5).value
        self.commands = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(LaserScan, "scan", self.on_scan, qos_profile_sensor_data)

    def on_scan(self, scan: LaserScan) -> None:
        angles = (scan.angle_min + beam * scan.angle_increment for beam in range(len(scan.ranges)))
        ahead = min(reading for reading, angle in zip(scan.ranges, angles) if math.cos(angle) > 0.95)
        command = Twist()
        command.linear.x = 0.2 if ahead > self.distance else 0.0
        self.commands.publish(command)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(StopAtWall())
