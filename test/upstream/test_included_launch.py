"""Our launch files inside a user's own."""

import signal

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from nav_msgs.msg import Odometry
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import LaserScan

from sim_node.ros.dds.session import message_class
from support.upstream import needs, ros2_launch
from support.worlds import ROOT

pytestmark = needs()

PARENT = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import PushRosNamespace, SetParameter, SetRemap

def ours(name, **arguments):
    source = PythonLaunchDescriptionSource(f"{root}/launch/{{name}}.launch.py")
    return IncludeLaunchDescription(source, launch_arguments={{"rviz": "false", **arguments}}.items())

def generate_launch_description():
    return LaunchDescription([{actions}])
"""


def parent(ros, actions):
    path = ros.folder / "parent.launch.py"
    path.write_text(PARENT.format(root=ROOT, actions=actions))
    return ros2_launch(ros, path)


def test_a_parents_remapping_and_parameter_apply_and_its_model_is_its_own(ros):
    actions = "DeclareLaunchArgument('model', default_value='robot.urdf'), SetRemap('scan', 'laser'), "
    launch = parent(ros, f"{actions}SetParameter('seed', 41), ours('turtlebot3')")
    ros.until(ros.listen(LaserScan, "/laser").__len__)
    assert ros.call("get_parameters", GetParameters, names=["seed"]).values[0].integer_value == 41
    assert "model:=robot.urdf is none of" in launch.output


def test_two_includes_under_two_namespaces_do_not_collide(ros):
    groups = [f"GroupAction([PushRosNamespace('{name}'), ours('swarm', robots='2')])" for name in "ab"]
    launch = parent(ros, ", ".join(groups))
    odometry = [ros.listen(Odometry, f"/{name}/robot_1/odom") for name in "ab"]
    trees = [ros.listen(message_class("tf2_msgs/msg/TFMessage"), f"/{name}/tf") for name in "ab"]
    ros.until(lambda: all(trees) and all(each and abs(each[-1].pose.pose.position.x) > 0.05 for each in odometry))
    topics = ("/clock", "/b/clock", "/a/map", "/b/map", "/a/robot_0/cmd_vel", "/tf", "/map")
    assert list(map(ros.node.count_publishers, topics)) == [1, 1, 1, 1, 1, 0, 0]
    assert "publishes" not in launch.output


def test_it_ends_cleanly_when_stopped_without_a_terminal(ros):
    launch = ros2_launch(ros, "swarm", "rviz:=false", "robots:=2")
    odometry = ros.listen(Odometry, "/robot_1/odom")
    ros.until(lambda: odometry and abs(odometry[-1].pose.pose.position.x) > 0.05)
    assert launch.stop(signal.SIGINT) == 0
    assert launch.output.count("process has finished cleanly") == 2 and "ERROR" not in launch.output


def test_lockstep_puts_a_launched_node_in_simulated_time(ros):
    launch = ros2_launch(ros, "swarm", "rviz:=false", "robots:=2", "controller:=sim/roam", "lockstep:=true")
    odometry = ros.listen(Odometry, "/robot_1/odom")
    ros.until(lambda: odometry and odometry[-1].header.stamp.sec > 20)
    assert abs(odometry[-1].pose.pose.position.x) > 0.05 and "WARN" not in launch.output
