"""A scan-driven node that takes a random time to think, and whose answers depend on its memory."""

import sys
import time

import rclpy
from geometry_msgs.msg import Twist
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

rclpy.init()
node = rclpy.create_node("slow")
commands, seen = node.create_publisher(Twist, "cmd_vel", 10), []


def answer(scan):
    seen.append(min(scan.ranges[0], 5.0))
    end = time.process_time() + [0, 0, 0.002, 0.02, 0.15][time.process_time_ns() % 5] * float(sys.argv[1])
    while time.process_time() < end:
        pass
    command = Twist()
    command.linear.x, command.angular.z = 0.1 * seen[-1], 0.3 * (len(seen) % 4)
    commands.publish(command)


node.create_subscription(LaserScan, "scan", answer, qos_profile_sensor_data)
rclpy.spin(node)
