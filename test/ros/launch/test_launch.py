import importlib.util
import shutil
import signal
import subprocess
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from nav_msgs.msg import Odometry

from sim_node import InputError
from sim_node.io.packages import installed
from sim_node.ros.launch.plan import plan_launch, processes_of, read_arguments
from support.worlds import ROOT, SIM


def plan(folder, *words):
    return processes_of(plan_launch(*read_arguments(words), folder), folder)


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
        (["turtlebot3", "model:=wafle"], "Did you mean 'waffle'"),
    ],
)
def test_bad_arguments_are_explained_before_anything_starts(words, message, tmp_path):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, *words)


@pytest.mark.parametrize(("name", "package"), [("nav2", "nav2_bringup"), ("slam", "slam_toolbox")])
def test_nav2_and_slam_say_what_is_missing(name, package, tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", "")
    if package in installed():
        pytest.skip(f"{package} is installed in this environment itself")
    with pytest.raises(InputError, match=f"needs the ROS package {package}"):
        plan(tmp_path, name, "rviz:=false")


def test_more_processes_than_a_domain_holds_are_refused(tmp_path):
    with pytest.raises(InputError, match="room for 120"):
        plan(tmp_path, "controller:=sim/roam", "robots:=130", "map:=warehouse", "rviz:=false")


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
