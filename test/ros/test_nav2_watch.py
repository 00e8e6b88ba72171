"""A node that has bt_navigator's name, parameter and lifecycle, beside a running world."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rclpy.lifecycle import LifecycleNode

from support.worlds import scenario

TIMEOUT = "default_server_timeout"


def test_only_a_stock_time_out_is_raised_and_the_log_says_whether_in_time(ros):
    world, navigators = ros.world(scenario()), {}
    for namespace, timeout in {"own": 50, "stock": 20, "late": 20}.items():
        navigators[namespace] = node = LifecycleNode("bt_navigator", namespace=namespace, context=ros.context)
        node.declare_parameter(TIMEOUT, timeout)
        ros.executor.add_node(node)
    navigators["late"].trigger_configure()

    ros.until(lambda: world.output.count(f"has the stock {TIMEOUT}") == 2)
    said = {line.split("/")[1]: line for line in world.output.splitlines() if "/bt_navigator" in line}
    assert said.keys() == {"stock", "late"}
    assert "sim has raised it to 1000" in said["stock"] and "too late" in said["late"]
    assert [navigators[name].get_parameter(TIMEOUT).value for name in ("own", "stock")] == [50, 1000]
