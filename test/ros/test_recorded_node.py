"""Recording a world that live nodes drive, and its snapshots."""

import signal

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from sim_node import Recording
from support.bags import read_bag
from support.peer import seconds
from support.worlds import LIDAR, scenario, sim

WORLD = scenario(poses=[[0, 2, 0]], sensors={"scan": {**LIDAR, "noise": 0.02}})


def test_a_run_with_a_live_node_repeats_without_it_and_its_bag_holds_what_was_heard(ros, tmp_path):
    world = ros.world(WORLD, "--record", tmp_path / "r")
    kinds = {"/robot_0/scan": LaserScan, "/robot_0/odom": Odometry, "/tf": TFMessage}
    heard = {topic: ros.listen(kind, topic) for topic, kind in kinds.items()}
    commands, odometry = ros.publisher(Twist, "/robot_0/cmd_vel"), heard["/robot_0/odom"]
    ros.until(
        lambda: all(heard.values()) and odometry[-1].pose.pose.position.x > 0.5,
        lambda: commands.publish(Twist(linear=Vector3(x=0.5), angular=Vector3(z=len(odometry) % 3 / 10))),
    )
    live_topics = {topic for topic, _ in ros.node.get_publisher_names_and_types_by_node("sim", "/")}
    assert world.stop(signal.SIGTERM) == 0

    recording, verified = Recording(tmp_path / "r"), sim("replay", tmp_path / "r", "--verify")
    assert verified.returncode == 0 and recording.digest in verified.stdout
    assert len(list(recording.changes())) > 5
    pytest.importorskip("rosbags", reason="needs the record extra")
    assert sim("export", tmp_path / "r", "--format", "bag", "--out", tmp_path / "bag").returncode == 0
    bag, _ = read_bag(tmp_path / "bag")
    only_live = {"/rosout", "/parameter_events", "/markers/names", "/markers/trails"}
    only_live |= {topic for topic in live_topics if "/_action/" in topic}
    assert set(bag) == live_topics - only_live | {"/robot_0/cmd_vel"}
    for topic, kind in kinds.items():
        stored = [deserialize_message(data, kind) for _, _, data in bag[topic]]
        assert all(message in stored for message in heard[topic])


def test_a_restore_takes_the_robot_back_while_stamps_go_on(ros, tmp_path):
    ros.world(WORLD, "--snapshots", tmp_path / "kept")
    truth, commands = ros.listen(Odometry, "/robot_0/ground_truth"), ros.publisher(Twist, "/robot_0/cmd_vel")

    def name(text):
        ros.call("set_parameters", SetParameters, parameters=[Parameter("snapshot", value=text).to_parameter_msg()])

    ros.until(lambda: len(truth) > 3)
    assert ros.call("save").success and (tmp_path / "kept" / "world.snapshot").is_file()
    ros.until(lambda: truth[-1].pose.pose.position.x > 0.3, lambda: commands.publish(Twist(linear=Vector3(x=1.0))))
    ros.until(lambda: truth[-1].twist.twist.linear.x == 0)
    name("../elsewhere")
    assert "a snapshot's name is" in ros.call("restore").message
    name("world")
    assert ros.call("restore").success
    ros.until(lambda: truth[-1].pose.pose.position.x == 0)
    stamps = [seconds(message.header.stamp) for message in truth]
    assert all(0 < later - earlier < 0.21 for earlier, later in zip(stamps[-4:], stamps[-3:]))
