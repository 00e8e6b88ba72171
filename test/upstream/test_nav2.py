"""Nav2 itself. SIM_NAV2_GOALS says how many goals each robot is sent."""

import os

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from support.upstream import Navigator, needs, random_goals, ros2_launch
from support.worlds import SIM, write_yaml

pytestmark = needs("nav2_bringup")
GOALS = int(os.environ.get("SIM_NAV2_GOALS", "2"))


def reached(navigator, goals):
    return [navigator.reaches(goal) for goal in goals]


@pytest.mark.parametrize("speed", [1, 3])
def test_with_the_true_pose_every_goal_is_reached(ros, speed):
    ros2_launch(ros, "nav2", "rviz:=false", f"speed:={speed}")
    assert reached(Navigator(ros), random_goals("flat", GOALS, speed)) == [True] * GOALS


def test_amcl_needs_no_help_at_the_start_or_after_a_reset(ros, tmp_path):
    robot = {
        "poses": [[1, -1, 1]],
        "drive": {"drift": {"linear": 0.02, "angular": 0.02}},
        "sensors": {"scan": {"noise": 0.01}},
    }
    world = write_yaml(tmp_path / "world.yaml", {"include": "turtlebot3", "groups": {"robot": robot}})
    ros.start(*SIM, "launch", "nav2", "localization:=amcl", f"scenario:={world}", "rviz:=false", "speed:=2")
    navigator, goals = Navigator(ros), random_goals("flat", GOALS, 2)
    assert reached(navigator, goals[: GOALS // 2]) == [True] * (GOALS // 2)
    ros.call("reset")
    ros.spin_for(3)
    assert reached(navigator, goals[GOALS // 2 :]) == [True] * (GOALS - GOALS // 2)


def test_our_launch_file_puts_nav2_in_lockstep(ros):
    launch = ros2_launch(ros, "nav2", "rviz:=false", "lockstep:=true", "localization:=amcl")
    assert reached(Navigator(ros), random_goals("flat", 1, 3)) == [True]
    assert "[bt_navigator]: Goal succeeded" in launch.output and "[INFO] [00000000" in launch.output


def test_three_robots_navigate_at_once(ros):
    ros2_launch(ros, "nav2", "rviz:=false", "robots:=3")
    navigators = [Navigator(ros, f"/robot_{index}") for index in range(3)]
    for navigator, goal in zip(navigators, random_goals("flat", 3, 4)):
        navigator.send(goal)
    assert [navigator.arrives() for navigator in navigators] == [True] * 3


def test_a_users_own_stock_nav2_reaches_every_goal(ros):
    if os.environ.get("ROS_DISTRO") == "kilted":
        pytest.skip("Kilted's navigation_launch.py cannot start with its own parameters")
    ros.world("turtlebot3", "--lockstep")
    ros.start(*SIM, "exec", "--", "ros2", "launch", "nav2_bringup", "navigation_launch.py")
    assert reached(Navigator(ros), random_goals("flat", GOALS, 5, clearance=0.55)) == [True] * GOALS
