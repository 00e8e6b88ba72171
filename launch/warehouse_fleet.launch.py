"""A fleet that navigates in a warehouse. See `ros2 launch sim warehouse_fleet.launch.py --show-args`."""

from launch import LaunchDescription

from sim_node.ros.launch.ros2 import describe


def generate_launch_description() -> LaunchDescription:
    return describe("warehouse_fleet")
