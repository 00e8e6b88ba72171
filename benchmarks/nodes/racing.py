"""Two of `voter NAME` race to answer each scan. `driver` has a wall timer, a sleeping thread and three workers."""

import random
import sys
import threading
import time

import rclpy
from geometry_msgs.msg import Twist, Vector3
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import MultiThreadedExecutor
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float64

rclpy.init()
node, command = rclpy.create_node("_".join(sys.argv[1:])), Twist(linear=Vector3(), angular=Vector3())


def vote(scan: LaserScan) -> None:
    sum(range(random.randrange(8000)))
    votes.publish(Float64(data=min(scan.ranges[0], 3.0) + random.random() / 10))


def count(message: Float64) -> None:
    sum(range(random.randrange(8000)))
    command.linear.x = command.linear.x / 2 + 0.03 * message.data


def steer() -> None:
    while True:
        time.sleep(0.37)
        command.angular.z = random.uniform(-0.5, 0.5)


if sys.argv[1] == "voter":
    votes = node.create_publisher(Float64, "vote", 10)
    node.create_subscription(LaserScan, "scan", vote, 10)
    rclpy.spin(node)
else:
    commands, together = node.create_publisher(Twist, "cmd_vel", 10), ReentrantCallbackGroup()
    node.create_subscription(Float64, "vote", count, 10, callback_group=together)
    node.create_timer(0.1, lambda: commands.publish(command), together, Clock(clock_type=ClockType.STEADY_TIME))
    threading.Thread(target=steer, daemon=True).start()
    rclpy.spin(node, MultiThreadedExecutor(3))
