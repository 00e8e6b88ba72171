"""TurtleBot3s under Nav2. See `ros2 launch sim nav2.launch.py --show-args`."""

from launch import LaunchDescription

from sim_node.ros.launch.ros2 import describe


def generate_launch_description() -> LaunchDescription:
    return describe("nav2")
