import os
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sim_node.ros.dds import participants
from sim_node.ros.dds.discovery import describe_discovery
from support.worlds import LIDAR, scenario

LOCAL = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "7"}
READER = """
import rclpy
from sensor_msgs.msg import LaserScan
rclpy.init()
node = rclpy.create_node("reader")
node.create_subscription(LaserScan, "/robot_0/scan", lambda _: print("heard a scan", flush=True), 1)
rclpy.spin(node)
"""


@pytest.mark.parametrize(
    ("middleware", "variables", "words"),
    [
        ("rmw_fastrtps_cpp", LOCAL, "in ROS domain 7 with discovery range LOCALHOST"),
        ("rmw_fastrtps_cpp", {**LOCAL, "ROS_STATIC_PEERS": "robot"}, "LOCALHOST and ROS_STATIC_PEERS=robot"),
        ("rmw_fastrtps_cpp", {**LOCAL, "ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"}, "open to the local network"),
        ("rmw_fastrtps_cpp", {**LOCAL, "ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "1"}, "on this machine only"),
        ("rmw_zenoh_cpp", LOCAL, "Zenoh router"),
    ],
)
def test_the_log_claims_localhost_only_where_it_holds(middleware, variables, words):
    said = describe_discovery(middleware, variables)
    assert words in said
    assert ("range LOCALHOST" in said) == ("LOCALHOST" in words)


def test_a_world_and_a_node_that_come_after_32_others_meet(ros):
    # Taking the ports is all that other processes would do to them.
    taken = [participants.hold_port(port) for port in participants.discovery_ports()[: participants.PROBED + 2]]
    try:
        world = ros.world(scenario(sensors={"scan": LIDAR}))
        reader = ros.start(sys.executable, "-c", READER)
        ros.until(lambda: "heard a scan" in reader.output and "do not find each other" in world.output)
    finally:
        for holder in filter(None, taken):
            holder.close()


def test_a_users_own_profile_is_left_alone(tmp_path, monkeypatch):
    assert bool(participants.wide_discovery(tmp_path)) == (os.environ.get("ROS_DISTRO") != "humble")
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", "mine.xml")
    assert participants.wide_discovery(tmp_path) == {}
