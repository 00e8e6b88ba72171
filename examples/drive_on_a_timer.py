"""A plain ROS 2 node that decides ten times a second: it drives ahead, and turns while something is in the way."""

from __future__ import annotations

import contextlib

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan


class DriveOnATimer(Node):
    def __init__(self) -> None:
        super().__init__("drive_on_a_timer")
        self.ahead = 0.0
        self.commands = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(LaserScan, "scan", self.on_scan, qos_profile_sensor_data)
        self.create_timer(0.1, self.decide)

    def on_scan(self, scan: LaserScan) -> None:
        self.ahead = min(*scan.ranges[:30], *scan.ranges[-30:])

    def decide(self) -> None:
        command = Twist()
        command.linear.x, command.angular.z = (0.2, 0.0) if self.ahead > 0.45 else (0.0, 1.0)
        self.commands.publish(command)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(DriveOnATimer())
