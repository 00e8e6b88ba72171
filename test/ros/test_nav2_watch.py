"""A node that has bt_navigator's name, parameter and action, beside a running world."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from action_msgs.msg import GoalStatusArray
from rclpy.node import Node

from support.worlds import scenario

TIMEOUT = "default_server_timeout"


def test_a_stock_time_out_is_named_and_left_as_it_is(ros):
    world, navigators = ros.world(scenario()), []
    for namespace, timeout in {"own": 50, "stock": 20}.items():
        navigators.append(node := Node("bt_navigator", namespace=namespace, context=ros.context))
        node.declare_parameter(TIMEOUT, timeout)
        node.create_publisher(GoalStatusArray, "navigate_to_pose/_action/status", 1)
        ros.executor.add_node(node)

    ros.until(lambda: f"/stock/bt_navigator has the stock {TIMEOUT}" in world.output)
    assert "/own/" not in world.output
    assert [each.get_parameter(TIMEOUT).value for each in navigators] == [50, 20]
