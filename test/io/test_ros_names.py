"""What loads is held against the real rclpy's rules for names."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sim_node import InputError, Simulation
from sim_node.core import limits
from sim_node.scenario.compile import load_scenario
from support.worlds import ROOM

pytest.importorskip("rclpy", reason="needs ROS 2")

from rclpy.exceptions import NameValidationException
from rclpy.validate_full_topic_name import validate_full_topic_name
from rclpy.validate_namespace import validate_namespace

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
NAMES = st.text("aZ7_", min_size=1, max_size=5) | st.text("ab7_/-~{}. é٣\n", max_size=4)


def rclpy_takes(namespace, topic):
    try:
        return validate_namespace(f"/{namespace}") and validate_full_topic_name(f"/{namespace}/{topic}")
    except NameValidationException:
        return False


def scenario(group="robot", sensor="scan", **keys):
    return {"map": ROOM, "groups": {group: {"sensors": {sensor: {"type": "lidar", "beams": 1}}, **keys}}}


@pytest.mark.parametrize("name", ["my-robot", "my robot", "2wd", "robô", "a.b", "~a", "{a}", "a\n", "a" * 250])
def test_what_rclpy_refuses_is_refused_at_load_with_a_name_that_works(name):
    assert not rclpy_takes(f"{name}_0", "scan")
    for data in (scenario(group=name), scenario(sensor=name), scenario(names=[name])):
        with pytest.raises(InputError, match=r"ROS .* the name") as caught:
            load_scenario(data)
    offered = str(caught.value).split("'")[-2]
    assert rclpy_takes(Simulation.load(scenario(group=offered)).groups[offered].names[0], "scan")


@QUICK
@given(NAMES)
@example("a" * limits.NAME_LENGTH)
def test_rclpy_takes_every_name_that_loads_and_refuses_those_that_we_say_it_would(name):
    try:
        load_scenario(scenario(group=name, sensor=name))
    except InputError as error:
        assert "ROS would refuse" not in str(error) or "/" in name or not rclpy_takes("robot", name)
    else:
        assert rclpy_takes(f"{name}_0", name)


@QUICK
@given(st.lists(st.sampled_from(["a", "7", "_", "/", "{name}", "{", "-", "é"]), max_size=5).map("".join))
def test_rclpy_takes_every_namespace_that_loads(namespace):
    try:
        ros = load_scenario(scenario(ros={"namespace": namespace})).plans["robot"].ros
    except InputError as error:
        assert "ros.namespace" in str(error)
    else:
        assert validate_full_topic_name("/".join(filter(None, ["/", ros.namespace_of("robot_0"), "scan"]))[1:])


def test_the_longest_topic_is_rclpys():
    assert rclpy_takes("a" * (limits.TOPIC_LENGTH - 3), "b") and not rclpy_takes("a" * (limits.TOPIC_LENGTH - 2), "b")
