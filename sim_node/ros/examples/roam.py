"""Roams without hitting things: reads `scan` and writes `cmd_vel`.

Given scan topics as arguments, such as /robot_0/scan /robot_1/scan, one process drives all those robots.
Each robot's commands go to `cmd_vel` beside its scan, or to the topic that follows a comma, as in scan,base/cmd_vel.
The parameters are `speed` (m/s), `turn_rate` (rad/s), `clearance` (m from the lidar), `width` (m of
clear way that it wants) and `lidar_yaw` (rad, for a lidar that does not face forward).
"""

from __future__ import annotations

import math
import signal
import sys
import threading

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import LaserScan

DEFAULTS = {"speed": 0.5, "turn_rate": 1.5, "clearance": 0.45, "width": 0.5, "lidar_yaw": 0.0}


class Roamer:
    def __init__(self, node: Node, scan_topic: str, settings: dict[str, float]) -> None:
        self.settings = settings
        self.turning = 0.0
        scan_topic, _, command_topic = scan_topic.partition(",")
        namespace, slash, _ = scan_topic.rpartition("/")
        self.commands = node.create_publisher(Twist, command_topic or f"{namespace}{slash}cmd_vel", 10)
        node.create_subscription(LaserScan, scan_topic, self.on_scan, rclpy.qos.qos_profile_sensor_data)

    def on_scan(self, scan: LaserScan) -> None:
        speed, turn_rate, clearance, width, lidar_yaw = (self.settings[name] for name in DEFAULTS)
        ranges = np.array(scan.ranges)
        ranges = np.nan_to_num(np.where(ranges == 0, np.inf, ranges), nan=99.0, posinf=99.0, neginf=0.01)
        angles = lidar_yaw + scan.angle_min + scan.angle_increment * np.arange(len(ranges))
        ahead, aside = ranges * np.cos(angles), ranges * np.sin(angles)
        free = ahead[(np.abs(aside) < width / 2) & (ahead > 0.2 * ranges)].min(initial=99.0)
        # Near things on the left push to the right, and the other way round.
        push = -float(np.sum(np.sin(angles) * (ahead > 0) / np.maximum(ranges, 0.1) ** 2)) * scan.angle_increment

        command = Twist()
        if free < (1.5 if self.turning else 1.0) * clearance:
            # Keeping to one direction until the way is clear gets it out of corners.
            self.turning = self.turning or math.copysign(turn_rate, push)
            command.angular.z = self.turning
        else:
            self.turning = 0.0
            command.linear.x = speed * min(1.0, float(free) / (2 * clearance))
            command.angular.z = float(np.clip(0.8 * speed * push, -turn_rate, turn_rate))
        self.commands.publish(command)


def main() -> None:
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node("roam")
    settings = {name: float(node.declare_parameter(name, value).value) for name, value in DEFAULTS.items()}
    roamers = [Roamer(node, topic, settings) for topic in remove_ros_args(sys.argv)[1:] or ["scan"]]
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not interrupted.is_set():
        executor.spin_once(timeout_sec=0.1)
    # `ros2 launch` may send a second one, and Python lifts our handler before it has finished exiting.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for roamer in roamers:
        roamer.commands.publish(Twist())
    rclpy.shutdown()


if __name__ == "__main__":
    main()
