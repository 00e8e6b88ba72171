"""The manual's sensors and drive, each one file, reach every front end with no other code."""

import math
import subprocess
import sys

import numpy as np
import pytest

from sim_node import Recorder, Recording, Simulation
from support.manual import save_files

# From (1, 1), the right whisker starts 0.9 m from the lower wall, and points 0.5 rad towards it.
RIGHT_WHISKER = 0.9 / math.sin(0.5)


@pytest.fixture
def tracked(tmp_path):
    save_files("plugins.md", tmp_path)
    return tmp_path / "tracked.yaml"


def test_they_pass_their_own_test(tracked):
    pytest.importorskip("rosbags", reason="needs the record extra")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tracked.parent, capture_output=True, check=False)
    assert b"1 passed" in done.stdout


def test_columns_are_read_by_name_live_and_from_a_recording(tracked, tmp_path):
    simulation = Simulation.load(tracked)
    robots = simulation.groups["robot"]
    assert robots.read("whisker.range")[0] == pytest.approx([math.inf, RIGHT_WHISKER])
    robots.command([0.5, 0.5])
    with Recorder(simulation, tmp_path / "run"):
        simulation.step(100)
    assert robots.read("beacon.distance") == pytest.approx([2.0])
    assert robots.read("odom.x") == pytest.approx([1.0])
    assert robots.read("joint_states.speed")[0] == pytest.approx([10, 10])
    time, distance = Recording(tmp_path / "run").groups["robot"].read("beacon.distance")
    assert distance[:, 0] == pytest.approx(3 - 0.5 * time)
    with pytest.raises(KeyError, match="Did you mean 'bearing'"):
        robots.read("beacon.baering")


def test_their_bounds_are_the_spaces_of_an_environment(tracked):
    rl = pytest.importorskip("sim_node.rl", reason="needs the rl extra")
    envs = rl.SimVectorEnv(tracked, 2)
    observed, _ = envs.reset(seed=0)
    assert envs.single_observation_space["beacon"].low == pytest.approx([0, -math.pi])
    assert observed["whisker"] == pytest.approx(np.tile([2.0, RIGHT_WHISKER], (2, 1)))


def test_they_work_over_ros(ros, tracked):
    from geometry_msgs.msg import Twist, Vector3
    from sensor_msgs.msg import JointState, Range
    from std_msgs.msg import Float32MultiArray
    from tf2_msgs.msg import TFMessage

    from support.peer import LATCHED

    ros.world(tracked)
    beacon, right = ros.listen(Float32MultiArray, "/robot_0/beacon"), ros.listen(Range, "/robot_0/whisker1")
    static, joints = ros.listen(TFMessage, "/tf_static", LATCHED), ros.listen(JointState, "/robot_0/joint_states")
    ros.until(lambda: beacon and right and static)
    assert list(beacon[0].data) == pytest.approx([3, 0])
    assert (right[0].range, right[0].max_range) == pytest.approx((RIGHT_WHISKER, 2))
    mounts = {each.child_frame_id: each.transform.translation.y for each in static[0].transforms}
    assert mounts[right[0].header.frame_id] == -0.1

    cmd_vel, twist = ros.publisher(Twist, "/robot_0/cmd_vel"), Twist(linear=Vector3(x=0.2), angular=Vector3(z=1.0))
    turning = ros.until(lambda: joints and joints[-1].velocity[1] and joints[-1], lambda: cmd_vel.publish(twist))
    assert dict(zip(turning.name, turning.velocity)) == pytest.approx({"left_joint": 1, "right_joint": 7})
