"""One TurtleBot3 on /scan and /cmd_vel. See `ros2 launch sim turtlebot3.launch.py --show-args`."""

from launch import LaunchDescription

from sim_node.ros.launch.ros2 import describe


def generate_launch_description() -> LaunchDescription:
    return describe("turtlebot3")
