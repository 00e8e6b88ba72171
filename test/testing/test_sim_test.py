import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import cv2
import pytest
import yaml

from sim_node import InputError
from support.worlds import LIDAR, ROOT, scenario, sim, write_yaml

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize("name", ["stop_at_wall", "roam"])
def test_our_example_nodes_pass(name, domain, tmp_path):
    done = sim("test", EXAMPLES / "tests" / f"{name}.yaml", "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    report = ElementTree.parse(tmp_path / f"{name}.xml").find("testsuite")
    assert (report.get("failures"), len(report)) == ("0", int(report.get("tests")))
    assert cv2.imread(str(tmp_path / f"{name}_seed0.png")).std() > 10


def test_a_node_that_never_stops_fails_and_leaves_no_process(domain, tmp_path):
    test = yaml.safe_load((EXAMPLES / "tests/stop_at_wall.yaml").read_text())
    stubborn = (
        "import os, signal, time; signal.signal(2, signal.SIG_IGN); print(os.getpid(), flush=True); time.sleep(999)"
    )
    reckless = [sys.executable, str(EXAMPLES / "stop_at_wall.py"), "--ros-args", "-p", "distance:=0.0"]
    test.update(nodes=[reckless, ["python", "-c", stubborn]], seeds=[0], expect=["no_collision"])
    done = sim("test", write_yaml(tmp_path / "bad.yaml", test), "--out", tmp_path)
    assert done.returncode == 1
    assert "robot_0 hit a wall" in done.stdout
    assert "hit a wall" in ElementTree.parse(tmp_path / "bad.xml").find(".//failure").get("message")
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "bad_seed0_node1.log").read_text().split()[0]), 0)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("raise SystemExit('<broken> \\x07')", "exited with status 1"),
        ("import time; time.sleep(99)", "no node connected"),
    ],
)
def test_nodes_that_crash_or_never_connect_cannot_pass(code, words, domain, sim_test):
    timeout = 60 if "Exit" in code else 1
    with pytest.raises(pytest.fail.Exception, match=words):
        sim_test(
            scenario="swarm",
            nodes=[["python", "-c", code]],
            duration=1,
            startup_timeout=timeout,
            expect=["no_collision"],
        )


@pytest.mark.parametrize(
    ("distance", "expectation", "words"),
    [
        (0.5, {"type": "clearance", "distance": 0.25}, None),
        (0.5, {"type": "clearance", "distance": 0.4}, "came within"),
        (0.5, {"type": "reach", "zone": "goal", "within": 4}, None),
        (0.5, {"type": "reach", "zone": "goal", "within": 1}, "had not reached"),
        (0.5, {"type": "stop_before_wall", "furthest": 0.4}, None),
        (1.0, {"type": "stop_before_wall", "furthest": 0.4}, "stopped more than"),
        (9.0, {"type": "stop_before_wall"}, "never drove"),
        (0.1, {"type": "stop_before_wall"}, "hit a wall"),
        (0.5, {"type": "metric", "name": "distance", "max": 1}, "above 1"),
    ],
)
def test_each_expectation_can_pass_and_fail(distance, expectation, words, sim_test):
    controller = {"type": "avoid", "turn_rate": 0, "distance": distance}
    world = scenario(poses=[[5, 2, 0]], sensors={"scan": LIDAR}, controller=controller)
    keys = {"scenario": world, "zones": {"goal": {"box": [6.5, 0, 8, 4]}}, "duration": 8, "expect": [expectation]}
    if words is None:
        assert Path(sim_test(**keys)[0].picture).exists()
    else:
        with pytest.raises(pytest.fail.Exception, match=words):
            sim_test(**keys)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("expect: [no_colision]", r"t.yaml:3: expect\[0\].*Did you mean 'no_collision'"),
        ("expect: [{type: reach, zone: home}]", r"t.yaml:3: expect\[0\].zone: there is no zone"),
        ("expect: [no_collision]\nfaults: [{type: wheel_slip, slop: 1}]", r"t.yaml:4: faults\[0\].slop: .*'slip'"),
    ],
)
def test_a_fault_in_the_file_is_named_before_anything_starts(line, words, sim_test, tmp_path):
    (tmp_path / "t.yaml").write_text(f"scenario: swarm\nduration: 1\n{line}\n")
    with pytest.raises(InputError, match=words):
        sim_test(tmp_path / "t.yaml")
