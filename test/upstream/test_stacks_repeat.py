"""Upstream's own programs in simulated time. SIM_REPEATS says how many runs must agree."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sim_node.io.packages import installed
from support.stacks import LOCALIZED_BY_AMCL, going_to, stock_nav2
from support.upstream import needs
from support.worlds import ROOT, sim, write_yaml

REPEATS = int(os.environ.get("SIM_REPEATS", "2"))
ARRIVES = ["no_collision", "goals_succeed"]
# Process ids, addresses, temporary files, and processor time.
CHANCE = r"pid \[?\d+|launch_ros_\d+|-\d+$|_impl_\w+|0x\w+|/tmp/[\w./-]+"


@pytest.fixture
def repeats(tmp_path, domain, busy_machine):
    def run(test, **variables):
        file = write_yaml(tmp_path / "t.yaml", {"scenario": "turtlebot3", "lockstep_timeout": 900, **test})
        done = sim(
            "test",
            file,
            "--json",
            "--out",
            tmp_path,
            "--repeat",
            REPEATS,
            env={**os.environ, **variables},
            timeout=3000,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        (outcome,) = json.loads(done.stdout)
        assert outcome["repeatable"], outcome["not_repeatable_because"]
        first, *others = (
            [
                re.sub(CHANCE, "", path.read_text(), flags=re.M)
                for path in sorted(tmp_path.glob(f"t_seed0{run}_node*.log"))
            ]
            for run in ("", *(f"_run{number}" for number in range(2, REPEATS + 1)))
        )
        assert all(each == first for each in others)
        return outcome, "".join(first)

    return run


@needs("nav2_bringup")
@pytest.mark.parametrize("is_composed", [False, True])
def test_stock_nav2_with_amcl(is_composed, repeats, tmp_path):
    nodes = [stock_nav2(tmp_path, is_composed)]
    _, log = repeats(
        {"set": LOCALIZED_BY_AMCL, "nodes": nodes, "timeline": [going_to(-1.5, -1)], "duration": 15, "expect": ARRIVES}
    )
    assert "Goal succeeded" in log and "missed its desired rate" not in log


@needs("nav2_bringup")
def test_three_robots_with_a_nav2_each(repeats, tmp_path):
    poses, goals = [[0, 0, 0], [3, 0, 0], [0, 3, 0]], [(0.7, 0), (3.7, 0), (0.7, 3)]
    settings = {"count": 3, "poses": poses, "ros.namespace": "{name}", "ros.tf": "per_robot"}
    planned = sim("launch", "nav2", "robots:=3", "rviz:=false", "--plan-into", tmp_path)
    assert planned.returncode == 0, planned.stderr
    launch = [
        "ros2",
        "launch",
        str(ROOT / "sim_node/ros/launch/includes.py"),
        f"includes:={tmp_path / 'includes.json'}",
        "base:=/",
    ]
    _, log = repeats(
        {
            "set": {f"groups.robot.{key}": value for key, value in settings.items()},
            "nodes": [launch],
            "timeline": [going_to(*goal, f"/robot_{index}") for index, goal in enumerate(goals)],
            "duration": 6,
            "expect": ARRIVES,
        }
    )
    assert log.count("Goal succeeded") == 3


@needs("slam_toolbox")
def test_slam_toolbox(repeats):
    """The robot steers by SLAM's estimate, so the digest depends on that."""
    nodes = [
        "ros2 launch slam_toolbox online_async_launch.py",
        ["python", str(ROOT / "test/support/lockstep_nodes.py"), "following_slam"],
    ]
    settings = {"ros.publish_map": False, "ros.publish_localization": False, "groups.robot.sensors.scan.noise": 0.01}
    _, log = repeats(
        {"set": settings, "nodes": nodes, "duration": 20, "expect": [{"type": "metric", "name": "distance", "min": 1}]}
    )
    assert len(set(re.findall(r"a map of \d+ walls", log))) > 1


@pytest.fixture(scope="module")
def wall_timer(tmp_path_factory):
    program, prefixes = tmp_path_factory.mktemp("cpp") / "wall_timer", sorted(set(installed().values()))
    headers = [
        f"-idirafter{folder}"
        for prefix in prefixes
        for folder in (prefix / "include", *(prefix / "include").glob("*/"))
    ]
    packages = [f"{name}_msgs__rosidl_typesupport_cpp" for name in ("geometry", "nav", "sensor", "statistics")]
    names = ["rclcpp", "rcl", "rcutils", "rmw", "tracetools", "libstatistics_collector", *packages]
    libraries = [path for name in names for prefix in prefixes for path in prefix.glob(f"lib/lib{name}.so")]
    # The wheels' message libraries refer to Python's.
    python = Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("LDLIBRARY"))
    libraries += ["-Wl,--no-as-needed", python, f"-Wl,-rpath,{python.parent}"] if ".so" in python.suffixes else []
    source = Path(__file__).with_name("wall_timer.cpp")
    subprocess.run(["c++", "-std=c++17", "-w", source, *headers, *libraries, "-pthread", "-o", program], check=True)
    return str(program)


@needs("rclcpp")
@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
@pytest.mark.parametrize("middleware", ["rmw_fastrtps_cpp", "rmw_cyclonedds_cpp"])
def test_an_rclcpp_wall_timer(middleware, wall_timer, repeats):
    if middleware not in installed():
        pytest.skip(f"needs the ROS package {middleware}")
    outcome, log = repeats(
        {"nodes": [[wall_timer]], "duration": 3, "expect": ["no_collision"]}, RMW_IMPLEMENTATION=middleware
    )
    # spin_some must not miss a scan behind the odometry that has piled up.
    assert outcome["metrics"]["distance"] == pytest.approx(0.4, abs=0.01) and "after 14 scans" in log
