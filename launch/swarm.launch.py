"""A swarm on a map, with a controller and rviz. See `ros2 launch sim swarm.launch.py --show-args`."""

from launch import LaunchDescription

from sim_node.ros.launch.ros2 import describe


def generate_launch_description() -> LaunchDescription:
    return describe("swarm")
