import os
import signal
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan

from sim_node import Recording
from support.peer import BEST_EFFORT, seconds
from support.worlds import LIDAR, ROOT, scenario

SLOW_NODE = [sys.executable, str(ROOT / "test/support/slow_node.py")]


def test_runs_with_randomly_slow_nodes_are_equal_to_the_bit(sim_test):
    def digest(slowness):
        nodes = [{"command": [*SLOW_NODE, slowness], "per_robot": True}]
        world = scenario(count=2, sensors={"scan": {**LIDAR, "noise": 0.05}})
        expect = [{"type": "metric", "name": "distance", "min": 1}]
        return sim_test(scenario=world, nodes=nodes, duration=5, lockstep_timeout=60, expect=expect)[0].digest

    assert digest(1) == digest(1) == digest(0)


def test_no_scan_is_lost_to_discovery_and_the_world_waits_for_each_answer(ros):
    ros.world(scenario(poses=[[0, 2, 0]], sensors={"scan": LIDAR}), "--lockstep", "--lockstep-timeout", "inf")
    ros.call("resume")
    scans, commands = ros.listen(LaserScan, "/robot_0/scan"), ros.publisher(Twist, "/robot_0/cmd_vel")
    for answered in range(4):
        ros.until(lambda answered=answered: len(scans) > answered)
        ros.spin_for(0.3)
        assert len(scans) == answered + 1
        commands.publish(Twist(linear=Vector3(x=1.0)))
    assert [seconds(scan.header.stamp) for scan in scans] == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert [scan.ranges[0] for scan in scans] == pytest.approx([8, 7.9, 7.8, 7.7])


def test_a_node_that_dies_is_named_and_the_world_goes_on(ros):
    world = ros.world(scenario(sensors={"scan": LIDAR}), "--lockstep", "--lockstep-timeout", 1)
    node = ros.start(*SLOW_NODE, 0.2, "--ros-args", "-r", "__ns:=/robot_0")
    clock = ros.listen(Clock, "/clock", BEST_EFFORT)
    ros.until(lambda: clock and seconds(clock[-1].clock) > 1)
    node.stop(signal.SIGKILL)
    ros.until(lambda: "waiting for robot_0" in world.output)
    stalled_at = seconds(clock[-1].clock)
    ros.until(lambda: seconds(clock[-1].clock) > stalled_at + 1)


def test_a_node_on_a_slow_simulated_timer_does_not_deadlock_the_world(ros):
    world = ros.world(scenario(poses=[[0, 2, 0]], sensors={"scan": LIDAR}), "--lockstep", "--lockstep-timeout", 1)
    ros.node.set_parameters([Parameter("use_sim_time", value=True)])
    ros.listen(LaserScan, "/robot_0/scan")
    odometry, commands = ros.listen(Odometry, "/robot_0/odom"), ros.publisher(Twist, "/robot_0/cmd_vel")
    ros.node.create_timer(0.4, lambda: commands.publish(Twist(linear=Vector3(x=0.5))))
    ros.until(lambda: odometry and odometry[-1].pose.pose.position.x > 1)
    assert "does not answer every scan" in world.output


# The second counts publishers as it must on Humble, from the graph.
@pytest.mark.parametrize("variables", [{}, {"SIM_PUBLIC_RCLPY": "1"}])
def test_a_best_effort_commander_is_adapted_to(ros, variables):
    world = ros.world(scenario(sensors={"scan": LIDAR}), "--lockstep", env={**os.environ, **variables})
    scans = ros.listen(LaserScan, "/robot_0/scan")
    commands = ros.node.create_publisher(Twist, "/robot_0/cmd_vel", BEST_EFFORT)
    ros.until(lambda: len(scans) > 3, lambda: commands.publish(Twist()))
    assert "best effort" in world.output


def distance_after(ros, duration, *command, **options):
    """Runs a world in lockstep with a node that is started by hand, and returns how far it drove, and its log."""
    record = ros.folder / f"recording{len(ros.children)}"
    world = scenario(poses=[[0, 2, 0]], sensors={"scan": {**LIDAR, "rate": 5}}, ros={"namespace": ""})
    world = ros.world(
        world, "--lockstep", "--lockstep-timeout", 60, "--duration", duration, "--record", record, **options
    )
    node = ros.start(sys.executable, ROOT / "test/support/lockstep_nodes.py", *command)
    ros.until(lambda: world.process.poll() == 0)
    node.stop(signal.SIGKILL)
    return Recording(record).metrics()["distance"][-1], world.output


def test_a_timer_node_started_by_hand_gets_simulated_time_and_its_true_rate(ros):
    distance, log = distance_after(ros, 3, "counting")
    assert distance == pytest.approx(0.4, abs=1e-9) and "use_sim_time is now set for /counting" in log


def test_a_wall_timer_node_started_by_hand_is_named_and_the_world_slows_to_real_time(ros):
    distance, log = distance_after(ros, 3, "wall")
    assert "/wall commands robot_0 from a wall timer, so the world runs in real time" in log
    # The world stood still for two ticks to find that out.
    assert distance == pytest.approx(0.38, abs=0.05)
