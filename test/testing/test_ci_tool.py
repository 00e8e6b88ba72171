"""`sim test` as a build server uses it."""

import csv
import os
import shlex
import signal
import subprocess
import time

import psutil
import pytest

from support.worlds import ROOT, SIM, scenario, sim

BAD_CONTROLLERS = """
import sys, time
from pathlib import Path
from sim_node import Controller

class Exits(Controller):
    def act(self, readings):
        print("leaving")
        sys.exit()

class Hangs(Controller):
    def act(self, readings):
        Path(__file__).with_name("hung").touch()
        while True:
            time.sleep(0.05)
"""


@pytest.fixture
def with_controller(write_test, tmp_path):
    (tmp_path / "bad.py").write_text(BAD_CONTROLLERS)
    return lambda name: write_test(scenario=scenario(controller={"type": f"bad:{name}"}))


def test_seeds_run_side_by_side_come_in_order_and_give_what_they_do_alone(write_test, run_test, tmp_path):
    file = write_test(scenario="swarm", seeds="0..2,7", duration=1)
    together, _ = run_test(file, "--jobs", 3)
    assert [each["seed"] for each in together] == [0, 1, 2, 7] and len({each["digest"] for each in together}) == 4
    assert all(each["passed"] and each["repeatable"] and each["metrics"]["distance"] > 1 for each in together)
    assert run_test(file, "--seeds", "1..2", "--jobs", 1)[0] == together[1:3]
    assert not list((tmp_path / "out").glob("*recording"))


def test_repeats_that_differ_fail_and_name_the_step_and_the_input(domain, write_test, run_test):
    (outcome,), _ = run_test(write_test("by_process_id", duration=2), "--repeat", 2, status=1)
    assert not outcome["repeatable"]
    assert "at step 50 (1 s), the command of robot_0 was [0.1, 0." in outcome["failures"][0]


def test_a_failed_seed_leaves_a_recording_that_repeats_it(domain, write_test, run_test):
    timeline = [{"at": 1, "spawn": {"group": "robot", "name": "intruder", "pose": [0.7, 2, 0]}}]
    node = {
        "command": ["python", str(ROOT / "test/support/lockstep_nodes.py"), "tunable"],
        "parameters": {"speed": 0.3},
    }
    (outcome,), log = run_test(write_test(nodes=[node], timeline=timeline, expect=["no_collision"]), status=1)
    assert "robot_0 hit another robot" in outcome["failures"][0] and outcome["replay"] in log
    verified = sim(*shlex.split(outcome["replay"])[1:], "--verify")
    assert verified.returncode == 0 and outcome["digest"][:16] in verified.stdout


def test_the_timeline_publishes_at_its_time_once_the_stack_is_ready(domain, write_test, run_test):
    def speed(at, value):
        return {"at": at, "publish": {"topic": "speed", "type": "std_msgs/Float64", "message": {"data": value}}}

    file = write_test("obedient", timeline=[speed(1, 1), speed(1.3, 0)], ready={"node": "obedient", "topic": "cmd_vel"})
    (outcome,), _ = run_test(file)
    assert outcome["repeatable"] and outcome["metrics"]["distance"] == pytest.approx(0.3)


def test_the_timelines_goals_are_sent_at_their_times_and_must_succeed(domain, write_test, run_test):
    pytest.importorskip("test_msgs", reason="needs the ROS package test_msgs")

    def goal(at, order):
        return {"at": at, "action": {"name": "drive", "type": "test_msgs/action/Fibonacci", "goal": {"order": order}}}

    file = write_test("serving", timeline=[goal(1, 4), goal(1.2, 1)], expect=["goals_succeed"])
    (outcome,), _ = run_test(file, status=1)
    assert outcome["failures"] == ["the goal at 1.2 s was aborted"]
    # The second command holds until it times out.
    assert outcome["repeatable"] and outcome["metrics"]["distance"] == pytest.approx(0.4 * 0.2 + 0.1 * 0.5)


def test_a_goal_that_is_aborted_only_by_the_shutdown_had_not_ended(domain, write_test, run_test):
    pytest.importorskip("test_msgs", reason="needs the ROS package test_msgs")
    goal = {"at": 0.5, "action": {"name": "drive", "type": "test_msgs/action/Fibonacci", "goal": {}}}
    file = write_test("aborting_on_exit", timeline=[goal], expect=["goals_succeed"], lockstep=False, duration=1.5)
    (outcome,), log = run_test(file, status=1)
    assert outcome["failures"] == ["the goal at 0.5 s had not ended"] and "timeline[0] was aborted" in log


def test_a_stack_that_never_gets_ready_fails_by_name(domain, write_test, run_test):
    file = write_test("obedient", ready=[{"log": "all is up"}, {"service": "plan"}], startup_timeout=2)
    (outcome,), _ = run_test(file, status=1)
    assert "not ready within 2 s: log all is up, service plan" in outcome["failures"][0]


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ({"type": "std_msgs/Flaot64"}, "timeline[0].publish.type: std_msgs has no msg 'Flaot64'. Did you mean"),
        ({"type": "geometry_msgs/Twist", "message": {"linear": {"x": "far"}}}, "message.linear.x: should be a double"),
        ({"type": "std_msgs/UInt8", "message": {"data": 256}}, "should be from 0 to 255"),
    ],
)
def test_a_bad_message_is_named_with_its_line_before_anything_starts(domain, write_test, event, words):
    done = sim("test", write_test("obedient", timeline=[{"at": 1, "publish": {"topic": "speed", **event}}]))
    assert (done.returncode, words in done.stderr, "t.yaml:" in done.stderr) == (2, True, True), done.stderr


def test_a_controller_that_exits_fails_its_seed(with_controller, run_test):
    (outcome,), _ = run_test(with_controller("Exits"), status=1)
    assert "SystemExit" in outcome["failures"][0]


def test_a_run_past_its_time_limit_fails(with_controller, run_test):
    (outcome,), _ = run_test(with_controller("Hangs"), "--timeout", 1, status=1)
    assert "time limit of 1 s" in outcome["failures"][0]


@pytest.mark.parametrize(
    ("command", "number"),
    [("test", signal.SIGTERM), ("test", signal.SIGKILL), ("run", signal.SIGINT), ("serve", signal.SIGHUP)],
)
def test_one_signal_ends_a_command_whose_controller_hangs(command, number, with_controller, tmp_path):
    arguments = {"test": [with_controller("Hangs")], "run": [], "serve": ["--port", "0"]}[command]
    if command != "test":
        arguments += ["arena", "--set", "groups.robot.controller={type: bad:Hangs}"]
    with subprocess.Popen([*SIM, command, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (tmp_path / "hung").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            family = psutil.Process(process.pid).children(recursive=True)
            os.kill(process.pid, number)
            log = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == (-number if number == signal.SIGKILL else 130)
    assert "Traceback" not in log and ("bad.py:" in log) == (number != signal.SIGKILL)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(family, 2)[1])


@pytest.mark.parametrize(
    "command", ["run swarm", "test t.yaml", "launch", "batch swarm --out b", "list", "check swarm"]
)
def test_ros_arguments_are_refused_where_they_would_be_ignored(command):
    done = sim(*command.split(), "--ros-args", "-p", "use_sim_time:=true")
    assert (done.returncode, "takes no --ros-args" in done.stderr) == (2, True)


def test_a_batch_sweeps_a_nodes_parameter_and_resumes(domain, write_test, tmp_path):
    pytest.importorskip("distributed", reason="needs the batch extra")
    file = write_test("tunable", duration=1.2)
    command = ["batch", file, "--sweep", "nodes.0.parameters.speed=0.0,0.5", "--out", tmp_path / "b", "--workers", 2]
    done = sim(*command)
    assert (done.returncode, "1 runs did not pass" in done.stderr) == (1, True), done.stderr
    slow, fast = csv.DictReader((tmp_path / "b/results.csv").open())
    assert (slow["passed"], slow["failure"]) == ("0", "distance ended at 0, below 0.1")
    assert (fast["passed"], fast["repeatable"], float(fast["distance"])) == ("1", "1", pytest.approx(0.5))
    assert "2 of 2 runs finished (2 of them earlier)" in sim(*command).stdout
    assert (
        "holds results from before a change to t.yaml"
        in sim("batch", write_test("tunable", duration=1.2, seeds=[0]), *command[2:]).stderr
    )


def test_a_batch_ends_a_run_that_is_past_its_time_limit(with_controller, tmp_path):
    pytest.importorskip("distributed", reason="needs the batch extra")
    sweep = "groups.robot.controller={type: bad:Hangs},{type: avoid}"
    done = sim(
        "batch", "arena", "--sweep", sweep, "--steps", 5, "--timeout", 10, "--workers", 2, "--out", "b", cwd=tmp_path
    )
    hung, sound = csv.DictReader((tmp_path / "b/results.csv").open())
    assert (done.returncode, "time limit of 10 s" in hung["error"], sound["error"]) == (1, True, "")
