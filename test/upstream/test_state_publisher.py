"""robot_state_publisher itself, beside the world."""

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Twist
from rclpy.qos import DurabilityPolicy, QoSProfile

from sim_node.ros.dds.session import message_class
from sim_node.scenario.compile import load_scenario
from support.descriptions import tf_poses, write_cart
from support.upstream import needs, ros2, ros2_launch

pytestmark = needs("robot_state_publisher")
EVERY_LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def test_it_and_the_world_make_one_tree_whose_wheels_turn(ros, tmp_path):
    cart = write_cart(tmp_path / "src")
    plan = load_scenario(cart).plans["robot"]
    parameters = {"robot_description": plan.ros.description.urdf, "use_sim_time": True}
    file = tmp_path / "parameters.yaml"
    file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
    ros2_launch(ros, "robot", f"robot:={cart}", "state_publisher:=false", "rviz:=false", "pose:=0,0,0")
    ros2(ros, "run", "robot_state_publisher", "robot_state_publisher", "--ros-args", "--params-file", file)
    kind = message_class("tf2_msgs/msg/TFMessage")
    static, moving = ros.listen(kind, "/tf_static", EVERY_LATCHED), ros.listen(kind, "/tf")
    commands, forwards = ros.publisher(Twist, "/cmd_vel"), Twist()
    forwards.linear.x = 0.2

    def links():
        return [each for message in (*static, *moving) for each in message.transforms]

    def wheel_has_turned():
        return any(each.child_frame_id == "left_wheel" and abs(each.transform.rotation.y) > 0.5 for each in links())

    ros.until(lambda: static and wheel_has_turned(), lambda: commands.publish(forwards))
    _, poses = tf_poses(links())
    assert poses.keys() == {"map", "odom_wheels", *plan.tree.links}
    mount = np.linalg.inv(poses["base_link"]) @ poses["laser"]
    assert (*mount[:2, 3], np.arctan2(mount[1, 0], mount[0, 0])) == pytest.approx(
        plan.sensors["scan"].params.mount, abs=1e-4
    )
    for topic in ("/tf_static", "/robot_description"):
        assert [each.node_name for each in ros.node.get_publishers_info_by_topic(topic)] == ["robot_state_publisher"]
