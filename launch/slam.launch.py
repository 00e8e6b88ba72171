"""One TurtleBot3 with slam_toolbox. See `ros2 launch sim slam.launch.py --show-args`."""

from launch import LaunchDescription

from sim_node.ros.launch.ros2 import describe


def generate_launch_description() -> LaunchDescription:
    return describe("slam")
