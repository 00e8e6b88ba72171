"""Fish in a tank. See `ros2 launch sim fish.launch.py --show-args`."""

from launch import LaunchDescription

from sim_node.ros.launch.ros2 import describe


def generate_launch_description() -> LaunchDescription:
    return describe("fish")
