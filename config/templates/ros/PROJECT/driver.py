"""Drives ahead, and turns on the spot while something is in the way. It is a plain ROS 2 node, with nothing of sim."""

import contextlib
import math

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan


class Driver(Node):
    def __init__(self):
        super().__init__("driver")
        self.speed = self.declare_parameter("speed", 0.2).value  # m/s
        self.distance = self.declare_parameter("distance", 0.3).value  # metres at which it turns
        self.commands = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(LaserScan, "scan", self.on_scan, qos_profile_sensor_data)

    def on_scan(self, scan):
        ahead = [
            reading
            for beam, reading in enumerate(scan.ranges)
            # Some drivers send 0 for a beam that hit nothing.
            if reading >= scan.range_min and math.cos(scan.angle_min + beam * scan.angle_increment) > 0.7
        ]
        command = Twist()
        if min(ahead, default=math.inf) > self.distance:
            command.linear.x = self.speed
        else:
            command.angular.z = 1.0
        self.commands.publish(command)


def main():
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Driver())


if __name__ == "__main__":
    main()
