"""Lockstep with nodes that do not answer each scan with one command."""

import shutil
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from support.worlds import LIDAR, ROOT, scenario

NODES = str(ROOT / "test/support/lockstep_nodes.py")
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


@needs_compiler
@pytest.mark.parametrize(
    "kinds", ["timer", "odometry", "threaded", "skipping", "resetting", "sensing planning driving"]
)
def test_three_runs_on_a_busy_machine_give_one_digest(kinds, write_test, run_test, busy_machine):
    (outcome,), log = run_test(write_test(*kinds.split(), duration=2), "--repeat", 3, "--jobs", 3)
    assert outcome["passed"] and outcome["repeatable"]
    assert "WARN" not in log


@pytest.mark.parametrize("kind", ["radio", "chatting"])
def test_twelve_robots_that_use_the_radio_give_one_digest(kind, write_test, run_test, busy_machine):
    world = scenario(
        count=12,
        top={"radio": [{"topic": "chat", "type": "std_msgs/msg/String", "range": 3, "loss": 0.1, "latency": 0.05}]},
        sensors={"scan": {**LIDAR, "beams": 36}, "inbox": {"type": "inbox", "range": 3.0, "rate": 10, "loss": 0.1}},
        actuators={"radio": {"type": "signal", "size": 2}},
    )
    nodes = [{"command": [sys.executable, NODES, kind], "per_robot": True}]
    (outcome,), _ = run_test(write_test(scenario=world, nodes=nodes, duration=1.5), "--repeat", 3, "--jobs", 1)
    assert outcome["passed"] and outcome["repeatable"]


def test_an_answer_that_the_middleware_delays_is_waited_for(write_test, run_test):
    (outcome,), _ = run_test(write_test("stalling", duration=1))
    # Each of four scans adds 0.1 m/s, which holds for 0.2 s.
    assert outcome["repeatable"] and outcome["metrics"]["distance"] == pytest.approx(0.2, abs=1e-9)


@needs_compiler
@pytest.mark.parametrize("kind", ["counting", "fast"])
def test_a_timer_fires_at_its_true_rate_even_if_that_is_above_the_steps(kind, write_test, run_test):
    (outcome,), _ = run_test(write_test(kind))
    assert outcome["repeatable"] and outcome["metrics"]["distance"] == pytest.approx(0.4, abs=1e-9)


@needs_compiler
def test_skipping_the_ticks_in_which_no_timer_can_fire_changes_nothing(write_test, run_test):
    (skipping,), (reference,) = (run_test(write_test(kind))[0] for kind in ("retiming", "listening"))
    assert skipping["digest"] == reference["digest"]


def test_without_a_compiler_a_timer_still_gets_simulated_time(write_test, run_test):
    (outcome,), log = run_test(write_test("counting"), CC="no-such-compiler")
    assert outcome["metrics"]["distance"] == pytest.approx(0.4, abs=1e-9)
    assert "use_sim_time is now set for /counting" in log
    assert "ran before it got use_sim_time" in outcome["not_repeatable_because"][0]


@pytest.mark.parametrize(
    ("kind", "keys", "compiler", "words"),
    [
        pytest.param("wall", {}, "cc", "in real time", marks=needs_compiler),
        pytest.param("wall", {"speed": 2}, "cc", "at 2 times real time", marks=needs_compiler),
        pytest.param("sleeping_loop", {"speed": 2}, "cc", "at 2 times real time", marks=needs_compiler),
        ("wall", {"speed": 2}, "no-such-compiler", "there is no C compiler"),
    ],
)
def test_a_wall_timer_is_named_and_drives_its_true_distance(kind, keys, compiler, words, write_test, run_test):
    (outcome,), log = run_test(write_test(kind, **keys), CC=compiler)
    assert outcome["metrics"]["distance"] == pytest.approx(0.4, abs=0.05)
    assert not outcome["repeatable"] and words in log
    assert f"/{kind}" in outcome["not_repeatable_because"][0] and "wall timer" in outcome["not_repeatable_because"][0]


def test_a_node_that_is_never_idle_is_kept_in_step_by_its_answers_and_the_log_says_so(write_test, run_test):
    spinning = (
        "import runpy, sys, threading; threading.Thread(target=exec, args=['while 1: pass'], daemon=True).start(); "
    )
    command = ["python", "-c", f"{spinning}sys.argv[1:] = ['tunable']; runpy.run_path({NODES!r})"]
    file = write_test(nodes=[command], duration=1, lockstep_timeout=5, expect=["no_collision"])
    (outcome,), log = run_test(file)
    assert outcome["repeatable"] and "/tunable is never idle" in log


def test_a_node_follows_a_ball_by_its_images_alone_and_repeats(run_test):
    (result,), _ = run_test(ROOT / "examples/tests/follow_ball.yaml", "--repeat", 2)
    assert result["passed"] and result["repeatable"]
