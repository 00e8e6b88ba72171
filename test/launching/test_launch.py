import importlib.util
import os
import shutil
import signal
import subprocess
import sys

import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2")

from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from sim_node import InputError
from sim_node.launching import ament, rviz
from sim_node.launching.plan import make_plan, read_arguments
from sim_node.ros.session import message_class
from sim_node.scenario.compile import load_scenario
from support.peer import LATCHED, RELIABLE
from support.worlds import ROOT, SIM


def plan(folder, *words):
    return make_plan(*read_arguments(words), folder)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An install space with the user's package in it, as colcon lays one out."""

    def install(package):
        (tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True, exist_ok=True)
        (tmp_path / "share/ament_index/resource_index/packages" / package).touch()
        (tmp_path / "lib" / package).mkdir(parents=True)
        return tmp_path / "lib" / package

    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    return install


def all_twenty_roam(ros):
    odometry = [ros.listen(Odometry, f"/robot_{index}/odom") for index in range(20)]
    ros.until(lambda: all(each and abs(each[-1].pose.pose.position.x) > 0.05 for each in odometry))
    assert ros.node.count_publishers("/robot_19/cmd_vel") == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_swarm_roams_over_ros_and_nothing_outlives_the_launch(ros, ending):
    launch = ros.start(*SIM, "launch", "rviz:=false")
    all_twenty_roam(ros)
    ros.until(lambda: "speed" in launch.output)
    with open(f"/proc/{launch.process.pid}/task/{launch.process.pid}/children") as listing:
        children = listing.read().split()
    assert len(children) >= 2
    assert launch.stop(ending) == (0 if ending == signal.SIGINT else -ending)

    def is_alive(pid):
        done = subprocess.run(["cat", f"/proc/{pid}/stat"], capture_output=True, text=True, check=False)
        return done.returncode == 0 and ") Z " not in done.stdout

    ros.until(lambda: not any(map(is_alive, children)))
    assert "Traceback" not in launch.output


def test_the_users_node_is_started_for_each_robot_in_its_namespace(ros, workspace):
    node = workspace("mine") / "driver"
    node.write_text(f"#!{sys.executable}\n{(ROOT / 'examples/stop_at_wall.py').read_text()}")
    node.chmod(0o755)
    ros.start(*SIM, "launch", "controller:=mine/driver", "robots:=2", "map:=warehouse", "seed:=3", "rviz:=false")
    odometry = [ros.listen(Odometry, f"/robot_{index}/odom") for index in range(2)]
    ros.until(lambda: all(each and each[-1].pose.pose.position.x > 0.05 for each in odometry))
    ros.until(lambda: ros.node.count_subscribers("/clock") == 2)


def test_without_a_controller_only_the_world_starts_and_its_robots_wait(tmp_path):
    (world,) = plan(tmp_path, "controller:=none", "rviz:=false", "resolution:=0.1")
    assert {"groups.robot.controller=null", 'map.resolution="0.1"'} <= set(world.command)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["robts:=3"], "Did you mean 'robots'"),
        (["map:=wearhouse"], "Did you mean 'warehouse'"),
        (["controller:=nobody/node"], "no ROS package 'nobody'"),
        (["scenario:=race", "controller:=example"], "controller:=scenario"),
        (["speed:=-1"], "above 0"),
    ],
)
def test_bad_arguments_are_explained_before_anything_starts(words, message, tmp_path):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, *words)


@pytest.mark.parametrize(("name", "package"), [("nav2", "nav2_bringup"), ("slam", "slam_toolbox")])
def test_nav2_and_slam_say_what_is_missing_or_else_take_over_the_map(name, package, workspace, tmp_path):
    words = [name, "rviz:=false", *(["localization:=amcl"] if name == "nav2" else [])]
    if package not in ament.packages():
        with pytest.raises(InputError, match=f"needs the ROS package {package}"):
            plan(tmp_path, *words)
        workspace(package)
    world, stack = plan(tmp_path, *words)
    assert {"ros.publish_map=false", "ros.publish_localization=false"} <= set(world.command)
    assert stack.command[:3] == ["ros2", "launch", package]
    assert (tmp_path / "map.pgm").exists() == (name == "nav2")


DISPLAY_TYPES = {
    "Map": "nav_msgs/msg/OccupancyGrid",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "LaserScan": "sensor_msgs/msg/LaserScan",
    "RobotModel": "std_msgs/msg/String",
}


@pytest.mark.parametrize(("tf", "scans"), [("shared", 3), ("per_robot", 1)])
def test_each_rviz_display_gets_data_in_a_frame_that_resolves(ros, tf, scans):
    overrides = {"groups.robot.count": 3, "ros.tf": tf}
    scenario = load_scenario("swarm", overrides)
    manager = yaml.safe_load(yaml.safe_dump(rviz.configuration(scenario)))["Visualization Manager"]
    displays = [each for display in manager["Displays"] for each in display.get("Displays", [display])]
    ros.world("swarm", *(word for key, value in overrides.items() for word in ("--set", f"{key}={value}")))
    remapped = dict(rule.split(":=") for rule in rviz.tf_remappings(scenario)[1::2])
    trees = [
        ros.listen(TFMessage, remapped.get(name, name), qos)
        for name, qos in (("/tf", RELIABLE), ("/tf_static", LATCHED))
    ]
    ros.until(lambda: all(trees))
    parents = {link.child_frame_id: link.header.frame_id for tree in trees for link in tree[0].transforms}

    kinds = [display["Class"].split("/")[1] for display in displays]
    assert {*kinds} == set(DISPLAY_TYPES)
    assert kinds.count("LaserScan") == scans
    for kind, display in zip(kinds, displays):
        topic = display.get("Topic") or display["Description Topic"]
        qos = type(RELIABLE)(
            depth=topic["Depth"],
            reliability=ReliabilityPolicy[topic["Reliability Policy"].upper().replace(" ", "_")],
            durability=DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")],
        )
        heard = ros.listen(message_class(DISPLAY_TYPES[kind]), topic["Value"], qos)
        ros.until(heard.__len__)
        if kind == "RobotModel":
            frames = {f"{display['TF Prefix']}/base_link".lstrip("/")}
        else:
            frames = {each.header.frame_id for each in getattr(heard[0], "markers", heard)}
        for frame in frames:
            while frame != manager["Global Options"]["Fixed Frame"]:
                frame = parents[frame]  # noqa: PLW2901


@pytest.mark.skipif(
    not (shutil.which("colcon") and shutil.which("ros2") and importlib.util.find_spec("launch_ros")),
    reason="needs upstream's colcon, ros2 and launch_ros",
)
def test_colcon_build_then_ros2_launch_and_ros2_run(ros, tmp_path):
    shutil.copytree(
        ROOT, tmp_path / "src/sim", ignore=shutil.ignore_patterns(".*", "build", "install", "log", "*.egg-info")
    )
    subprocess.run(["colcon", "build"], cwd=tmp_path, check=True)
    sourced = ["bash", "-c", 'source install/setup.bash && exec "$@"', "bash", "ros2"]

    launch = ros.start(*sourced, "launch", "sim", "swarm.launch.py", "rviz:=false", cwd=tmp_path)
    all_twenty_roam(ros)
    assert str(tmp_path / "install") in launch.output
    launch.stop()
    assert "Traceback" not in launch.output
    ros.until(lambda: not ros.node.count_publishers("/clock"))

    ros.start(*sourced, "run", "sim", "world", "--ros-args", "-p", "scenario:=turtlebot3", cwd=tmp_path)
    ros.until(ros.listen(Odometry, "/odom").__len__)
