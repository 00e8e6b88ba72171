"""rviz's configuration against the live topics. test/upstream opens it in rviz2 itself."""

import json
import sys

import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2")

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from sim_node.ros.dds.session import message_class
from sim_node.ros.launch.rviz import RvizSetup
from sim_node.scenario.compile import load_scenario
from support.peer import LATCHED, RELIABLE

DISPLAY_TYPES = {
    "Map": "nav_msgs/msg/OccupancyGrid",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "LaserScan": "sensor_msgs/msg/LaserScan",
    "RobotModel": "std_msgs/msg/String",
}


def displays_of(setup):
    manager = yaml.safe_load(yaml.safe_dump(setup.configuration))["Visualization Manager"]
    return [each for display in manager["Displays"] for each in display.get("Displays", [display])]


@pytest.mark.parametrize("tf", ["shared", "per_robot"])
def test_each_display_of_the_whole_fleet_gets_data_in_a_frame_that_resolves(ros, tf, tmp_path):
    overrides = {"groups.robot.count": 3, "ros.tf": tf}
    setup = RvizSetup(load_scenario("swarm", overrides))
    ros.world("swarm", *(word for key, value in overrides.items() for word in ("--set", f"{key}={value}")))
    if setup.relay:
        (tmp_path / "relay.json").write_text(json.dumps(setup.relay))
        ros.start(sys.executable, "-m", "sim_node.ros.fleet_relay", tmp_path / "relay.json")
    root = "/fleet" if setup.relay else ""
    trees = [ros.listen(TFMessage, f"{root}/{name}", qos) for name, qos in (("tf", RELIABLE), ("tf_static", LATCHED))]

    def parents():
        return {
            link.child_frame_id: link.header.frame_id for tree in trees for each in tree for link in each.transforms
        }

    ros.until(lambda: len(parents()) == 12)
    kinds = [display["Class"].split("/")[1] for display in displays_of(setup)]
    assert {*kinds} == {*DISPLAY_TYPES, "TF", "Grid"}
    assert kinds.count("LaserScan") == kinds.count("RobotModel") == kinds.count("MarkerArray") == 3
    seen = set()
    for kind, display in zip(kinds, displays_of(setup)):
        if kind not in DISPLAY_TYPES:
            continue
        topic = display.get("Topic") or display["Description Topic"]
        qos = QoSProfile(
            depth=topic["Depth"],
            reliability=ReliabilityPolicy[topic["Reliability Policy"].upper().replace(" ", "_")],
            durability=DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")],
        )
        heard = ros.listen(message_class(DISPLAY_TYPES[kind]), topic["Value"], qos)
        ros.until(heard.__len__)
        if kind == "RobotModel":
            seen.add(f"{display['TF Prefix']}/base_link")
        else:
            seen.update(each.header.frame_id for each in getattr(heard[0], "markers", heard))
    assert len(seen) == 7
    for frame in seen:
        while frame != "map":
            frame = parents()[frame]  # noqa: PLW2901


def test_each_navigating_robot_has_its_costmaps_plan_and_arrows():
    setup = RvizSetup(load_scenario("swarm", {"groups.robot.count": 2, "ros.tf": "per_robot"}), navigating="robot")
    topics = {display["Topic"]["Value"] for display in displays_of(setup) if "Topic" in display}
    assert {"robot_1/plan", "robot_1/global_costmap/costmap", "fleet/robot_1/local_costmap/costmap"} <= topics
    assert setup.relay["topics"]["robot_1/local_costmap/costmap"] == ["nav_msgs/msg/OccupancyGrid", "robot_1"]
    tools = [tool["Topic"]["Value"] for tool in setup.configuration["Visualization Manager"]["Tools"][2:]]
    assert tools == ["robot_0/initialpose", "robot_0/goal_pose", "robot_1/initialpose", "robot_1/goal_pose"]


def test_a_depth_image_has_a_fixed_scale_and_its_cloud_is_off():
    displays = {each["Name"].strip("/"): each for each in displays_of(RvizSetup(load_scenario("cameras")))}
    assert (displays["depth/image_raw"]["Normalize Range"], displays["depth/image_raw"]["Max Value"]) == (False, 6)
    assert (displays["depth/points"]["Enabled"], displays["points"]["Enabled"]) == (False, True)
