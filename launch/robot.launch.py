"""Your robot from its URDF, xacro or SDF. See `ros2 launch sim robot.launch.py --show-args`."""

from launch import LaunchDescription

from sim_node.ros.launch.ros2 import describe


def generate_launch_description() -> LaunchDescription:
    return describe("robot")
