import os
import re
import signal
import sys

import pytest
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from support.worlds import SIM

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan

from sim_node import Recording
from support.peer import BEST_EFFORT, seconds
from support.worlds import LIDAR, ROOT, scenario

NODES = ROOT / "test/support/lockstep_nodes.py"
SLOW_NODE = [sys.executable, str(ROOT / "test/support/slow_node.py")]


def test_runs_with_randomly_slow_nodes_are_equal_to_the_bit(sim_test):
    def digest(slowness):
        nodes = [{"command": [*SLOW_NODE, slowness], "per_robot": True}]
        world = scenario(count=2, sensors={"scan": {**LIDAR, "noise": 0.05}})
        expect = [{"type": "metric", "name": "distance", "min": 1}]
        (outcome,) = sim_test(scenario=world, nodes=nodes, duration=5, lockstep_timeout=600, expect=expect)
        assert outcome.repeatable
        return outcome.digest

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
    assert "not in simulated time, because it was started without `sim exec`" in world.output


# The second counts publishers as it must on Humble, from the graph.
@pytest.mark.parametrize("variables", [{}, {"SIM_PUBLIC_RCLPY": "1"}])
def test_a_best_effort_commander_is_adapted_to(ros, variables):
    world = ros.world(scenario(sensors={"scan": LIDAR}), "--lockstep", env={**os.environ, **variables})
    scans = ros.listen(LaserScan, "/robot_0/scan")
    commands = ros.node.create_publisher(Twist, "/robot_0/cmd_vel", BEST_EFFORT)
    ros.until(lambda: len(scans) > 3, lambda: commands.publish(Twist()))
    assert "best effort" in world.output


def by_hand(ros, *commands):
    """Runs a world in lockstep with nodes that join it, and returns its recording and its log."""
    record = ros.folder / f"recording{len(ros.children)}"
    world = scenario(poses=[[0, 2, 0]], sensors={"scan": {**LIDAR, "rate": 5}}, ros={"namespace": ""})
    world = ros.world(world, "--lockstep", "--lockstep-timeout", 600, "--duration", 3, "--record", record)
    for kind in commands:
        node = ros.start(*SIM, "exec", "--", sys.executable, NODES, kind, "--ros-args", "-r", "__ns:=/")
        ros.until(lambda kind=kind: kind in ros.node.get_node_names() or world.process.poll() is not None)
    ros.until(lambda: world.process.poll() == 0 and node.process.poll() is not None)
    return Recording(record), world.output


def test_a_wall_timer_node_started_by_hand_joins_at_its_true_rate_and_ends_with_the_world(ros):
    recording, log = by_hand(ros, "wall")
    assert (
        recording.metrics()["distance"][-1] == pytest.approx(0.4, abs=1e-9)
        and "repeat" not in log
        and "joined" not in log
    )


def test_nodes_started_by_hand_repeat_in_any_order_and_beside_an_onlooker(ros):
    alone, _ = by_hand(ros, "sensing", "planning", "driving")
    ros.listen(Float64, "/plan")
    ros.listen(LaserScan, "/scan")
    watched, log = by_hand(ros, "planning", "sensing", "driving")
    assert alone.digest == watched.digest and "repeat" not in log and "joined" not in log


def test_outsiders_talk_with_nodes_in_simulated_time_and_that_is_named(ros):
    world = ros.world(
        scenario(poses=[[0, 2, 0]], sensors={"scan": LIDAR}, ros={"namespace": ""}), "--lockstep", "--speed", 1
    )
    ros.start(*SIM, "exec", "--", "sh", "-c", f"{sys.executable} {NODES} adding & {sys.executable} {NODES} obedient")
    commands, speed = ros.listen(Twist, "/cmd_vel"), ros.publisher(Float64, "/speed")
    ros.until(lambda: commands, lambda: speed.publish(Float64(data=0.25)))
    client = ros.node.create_client(Trigger, "/draw")
    ros.until(client.service_is_ready)
    ros.until((answer := client.call_async(Trigger.Request())).done)
    assert commands[0].linear.x == 0.25 and 0 < float(answer.result().message) < 1
    ros.until(lambda: "/obedient got /speed from a program that is not in simulated time" in world.output)
    ros.call("pause")
    clock = ros.listen(Clock, "/clock", BEST_EFFORT)
    ros.until(lambda: len(clock) > 1)
    paused_at = seconds(clock[-1].clock)
    ros.call("step")
    ros.until(lambda: seconds(clock[-1].clock) == pytest.approx(paused_at + 0.02))


def test_a_node_can_pause_and_step_the_world_and_sleep_meanwhile(ros):
    ros.world(scenario(poses=[[0, 2, 0]], sensors={"scan": LIDAR}, ros={"namespace": ""}), "--lockstep", "--paused")
    node = ros.start(*SIM, "exec", "--", sys.executable, NODES, "stepping")
    ros.until(lambda: node.process.poll() is not None)
    assert re.findall(r"\]: (.*)", node.output) == ["0.02", "0.04", "0.06"]


def test_a_command_that_cannot_start_or_joins_late_is_named(ros):
    world = ros.world("swarm", "--lockstep", "--set", "groups.robot.count=2")
    clock = ros.listen(Clock, "/clock", BEST_EFFORT)
    ros.until(lambda: clock)
    missing = ros.start(*SIM, "exec", "--", "no-such-node")
    ros.until(lambda: missing.process.poll() == 2 and "`no-such-node` joined after time had started" in world.output)
    assert missing.output.endswith("cannot start 'no-such-node': No such file or directory. Check the command.\n")
    went_on_from = seconds(clock[-1].clock)
    ros.until(lambda: seconds(clock[-1].clock) > went_on_from + 0.5)


def test_a_launch_in_lockstep_repeats(ros):
    digests = set()
    for run in range(2):
        record = ros.folder / f"run{run}"
        launch = ros.start(
            *SIM, "launch", "robots:=2", "controller:=sim/roam", "lockstep:=true", "rviz:=false", f"record:={record}"
        )
        clock = ros.listen(Clock, "/clock", BEST_EFFORT)
        ros.until(lambda clock=clock: clock and seconds(clock[-1].clock) > 6)
        assert launch.stop() == 0 and "repeat" not in launch.output
        poses = Recording(record).groups["robot"].pose2d
        assert abs(poses[40] - poses[0]).max() > 0.05
        digests.add(poses[:41].tobytes())
        ros.spin_for(0.5)
    assert len(digests) == 1
