"""Unchanged nodes of every kind in simulated time, under `sim test`."""

import re
import shutil
import socket
import subprocess
import sys
import threading
import time

import pytest

from sim_node.ros.lockstep.library import OPTIONS, SOURCES

pytest.importorskip("rclpy", reason="needs ROS 2")

from support.worlds import LIDAR, ROOT, SIM, scenario

NODES = str(ROOT / "test/support/lockstep_nodes.py")
pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def node(kind, **keys):
    return {"command": ["python", NODES, kind], **keys}


@pytest.fixture
def logs(tmp_path):
    """The text of each node's log in the last run, or in one of its repeats."""
    return lambda run="": [path.read_text() for path in sorted(tmp_path.glob(f"out/t_seed0{run}_node*.log"))]


@pytest.fixture
def repeats(run_test, busy_machine, logs):
    """Runs a test three times on a busy machine, and returns its outcome if all three agree."""

    def run(file):
        (outcome,), log = run_test(file, "--repeat", 3, "--jobs", 3)
        assert outcome["passed"] and outcome["repeatable"]
        assert "lockstep:" not in log.replace("lockstep: the world has waited", "")
        assert logs() == logs("_run2") == logs("_run3")
        return outcome

    return run


@pytest.mark.parametrize(
    "kinds",
    [
        *("timer", "odometry", "threaded", "skipping", "resetting", "retiming", "sensing planning driving"),
        *("in_asyncio", "calling_from_a_thread adding", "spinning_on_the_clock", "voting voting counting_votes"),
    ],
)
def test_three_runs_on_a_busy_machine_give_one_digest_and_equal_logs(kinds, write_test, repeats):
    repeats(write_test(*kinds.split(), duration=2))


@pytest.mark.parametrize(("kind", "count"), [("radio", 4), ("chatting", 20)])
def test_robots_with_a_node_each_that_use_the_radio_repeat(kind, count, write_test, repeats):
    world = scenario(
        count=count,
        top={"radio": [{"topic": "chat", "type": "std_msgs/msg/String", "range": 3, "loss": 0.1, "latency": 0.05}]},
        sensors={"scan": {**LIDAR, "beams": 36}, "inbox": {"type": "inbox", "range": 3.0, "rate": 10, "loss": 0.1}},
        actuators={"radio": {"type": "signal", "size": 2}},
    )
    repeats(write_test(scenario=world, nodes=[node(kind, per_robot=True)], duration=1.5, lockstep_timeout=600))


def test_the_bridge_repeats(write_test, run_test, repeats):
    # The first run may compile kernels, and its log says so.
    (first,), _ = run_test(file := write_test(nodes=[[*SIM, "bridge", "avoid"]], duration=3))
    assert repeats(file)["digest"] == first["digest"]


def test_a_node_that_starts_late_finds_what_was_latched_and_another_may_leave(write_test, repeats, logs):
    late = ["sh", "-c", f"sleep 1 && exec python {NODES} obeying_the_latched"]
    outcome = repeats(write_test(nodes=[node("latching_then_leaving"), late]))
    # It drives at 0.2 m/s from 1 s on, until the other goes at 2 s.
    assert outcome["metrics"]["distance"] == pytest.approx(0.2, abs=1e-9)
    assert re.search(r"\[0+1\.0+\] \[obeying_the_latched\]: heard 0.2", logs()[1])


@pytest.mark.parametrize("kind", ["counting", "fast", "wall", "sleeping_loop", "by_events"])
def test_every_timer_fires_at_its_true_rate(kind, write_test, run_test):
    if kind == "by_events":
        pytest.importorskip("rclpy.experimental", reason="needs a later rclpy")
    (outcome,), _ = run_test(write_test(kind))
    assert outcome["repeatable"] and outcome["metrics"]["distance"] == pytest.approx(0.4, abs=1e-9)


def test_use_sim_time_changes_nothing_and_all_clocks_agree_with_the_stamps(write_test, run_test, logs):
    digests = set()
    for parameters in ({}, {"use_sim_time": True}):
        (outcome,), _ = run_test(write_test(nodes=[node("reading_clocks", parameters=parameters)], duration=1))
        digests.add(outcome["digest"])
        assert re.findall(r"\]: (.*)", logs()[0])[:2] == ["0.200 0.200 0.200 0.200", "0.400 0.400 0.400 0.400"]
    assert len(digests) == 1


def test_a_timer_goes_on_when_time_is_reset_to_zero(write_test, run_test, logs):
    pytest.importorskip("simulation_interfaces", reason="needs the ROS package simulation_interfaces")
    (outcome,), _ = run_test(write_test(nodes=[node("resetting_time", parameters={"use_sim_time": True})], duration=2))
    said = list(map(float, re.findall(r"\]: (.*)", logs()[0])))
    # rcl starts a timer again at the first time after zero, and it now follows /clock's steps of 0.02 s.
    assert outcome["repeatable"] and said == [0.25, 0.5, 0.75, 1, 0.28, 0.52, 0.78]


def test_a_callbacks_cost_delays_its_command(write_test, run_test):
    distances = []
    for cost in (0, 0.01, 0.1):
        (outcome,), _ = run_test(
            write_test(nodes=[node("tunable", parameters={"speed": 1.0}, callback_cost=cost)], duration=1)
        )
        distances.append(outcome["metrics"]["distance"])
    # The first scan is at 0.2 s, and a command acts from the next step of 0.02 s.
    assert distances == pytest.approx([0.8, 0.78, 0.7], abs=1e-9)


def test_seeds_resolve_a_race_both_ways_and_draw_other_numbers(write_test, run_test, tmp_path):
    outcomes, _ = run_test(
        write_test("voting", "voting", "counting_votes", duration=0.5, expect=["no_collision"], seeds="0..5")
    )
    firsts = [re.search(r"vote (\w+) (\S+)", path.read_text()).groups() for path in tmp_path.glob("out/*_node2.log")]
    assert all(each["repeatable"] for each in outcomes)
    assert {voter for voter, _ in firsts} == {"first", "second"}
    assert len({number for _, number in firsts}) == 6


def test_each_kind_of_wait_takes_its_simulated_time(write_test, run_test, logs, tmp_path):
    subprocess.run(["cc", "-fopenmp", ROOT / "test/support/waiting.c", "-o", tmp_path / "waiting"], check=True)
    (outcome,), _ = run_test(write_test(nodes=[[str(tmp_path / "waiting")], node("counting")]))
    laps = dict(line.split() for line in logs()[0].splitlines())
    assert outcome["repeatable"] and len(laps) == 14 and set(laps.values()) == {"100"}, laps


def test_children_pools_and_sockets_between_nodes_are_in_simulated_time(write_test, repeats, logs):
    repeats(write_test("with_children", duration=2))
    assert re.findall(r"\[0+(\d\.\d)0\d+\] \[with_children\]: (.*)", logs()[0]) == [
        ("0.1", "a child wrote 1000000 bytes"),
        ("0.3", "a pool gave [None, None]"),
        ("0.4", "a socket gave b'late'"),
        ("0.5", "a child ended with -15"),
    ]


def test_qos_works_as_in_dds_but_in_simulated_time(write_test, run_test, logs):
    (outcome,), _ = run_test(write_test("with_qos", "counting"))
    assert outcome["repeatable"]
    said = re.findall(r"\[0+(\d\.\d)\d+\] \[with_qos\]: (.*)", logs()[0])
    assert ("0.0", "incompatible") in said and ("0.3", "deadline missed") in said
    assert [text for _, text in said if text.startswith(("newest", "fresh", "reliable"))] == [
        "newest 3.0",
        "newest 4.0",
    ]


def test_the_graph_shows_nodes_as_they_come_and_go(write_test, run_test, logs):
    run_test(write_test("latching_then_leaving", "watching_the_graph", "counting"))
    assert re.findall(r"\]: (.*)", logs()[1]) == [
        "True 1 ['latching_then_leaving'] ['std_msgs/msg/Float64']",
        "False 0 [] None",
    ]


@pytest.fixture
def server():
    """Outside the simulation. It answers its first caller late, and then speaks unasked."""

    def serve():
        with listener.accept()[0] as caller:
            caller.recv(1)
            time.sleep(0.3)
            caller.sendall(b"3")
            if caller.recv(1):
                time.sleep(0.3)
                caller.sendall(b"!")
                caller.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def test_an_answer_from_outside_holds_the_world(server, write_test, run_test):
    (outcome,), _ = run_test(write_test(nodes=[node("asking", parameters={"port": server})], duration=1))
    assert outcome["repeatable"] and outcome["metrics"]["distance"] == pytest.approx(0.8 * 0.3, abs=1e-9)


def test_what_comes_unasked_from_outside_is_named(server, write_test, run_test):
    nodes = [node("asking", parameters={"port": server, "listens": True})]
    (outcome,), log = run_test(write_test(nodes=nodes, duration=1))
    assert outcome["not_repeatable_because"] == ["/asking got input from a terminal, a device or another program"]
    assert not outcome["repeatable"] and "/asking got input" in log


def test_a_node_that_is_stopped_holds_the_world_past_the_time_out_and_is_named(write_test, run_test):
    (paused,), log = run_test(
        write_test(nodes=[node("pausing", parameters={"seconds": 31})], lockstep_timeout=30, duration=1)
    )
    assert paused["repeatable"] and paused["metrics"]["distance"] == pytest.approx(0.8 * 0.3, abs=1e-9)
    assert re.search(r"has waited \d+ s for /pausing \(process \d+\), which is stopped", log)


def test_a_thread_that_never_waits_is_named_and_left_behind(write_test, run_test):
    (outcome,), _ = run_test(write_test("never_waiting", lockstep_timeout=4, duration=1, expect=["no_collision"]))
    assert any(each.startswith("/never_waiting did not wait for 4 s") for each in outcome["not_repeatable_because"])


@pytest.mark.parametrize("way", ["without a compiler", "without the library"])
def test_a_node_outside_simulated_time_is_kept_in_step_by_its_answers_and_never_called_repeatable(
    way, write_test, run_test
):
    command = [*(["env", "-u", "LD_PRELOAD"] if way == "without the library" else []), sys.executable, NODES, "tunable"]
    file = write_test(nodes=[{"command": command, "parameters": {"speed": 0.3}}], duration=1)
    (outcome,), log = run_test(file, CC="no-such-compiler" if way == "without a compiler" else "cc")
    assert outcome["passed"] and not outcome["repeatable"]
    assert ("there is no C compiler" if way == "without a compiler" else "without sim's library") in log


def test_a_node_follows_a_ball_by_its_images_alone_and_repeats(run_test):
    (result,), _ = run_test(ROOT / "examples/tests/follow_ball.yaml", "--repeat", 2)
    assert result["passed"] and result["repeatable"]


@pytest.mark.parametrize("compiler", ["cc", "clang", "aarch64-linux-gnu-gcc"])
def test_the_library_compiles_without_a_warning(compiler, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    subprocess.run(
        [compiler, *OPTIONS.split(), "-Werror", "-O0", *SOURCES.glob("*.c"), "-o", tmp_path / "a.so"], check=True
    )
