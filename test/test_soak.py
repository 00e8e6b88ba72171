"""The soak script at a tiny size, and that its checks can fail."""

import os
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from support.worlds import ROOT

sys.path.append(str(ROOT))

from benchmarks.soak import SAMPLES, Findings

# In the office: a free place, one inside the outer wall, and one off the map.
FREE, TOO_NEAR, OUTSIDE = [4.4, 0.7], [2.3, 7.1], [-100.0, 0.0]


def test_each_part_runs_and_passes():
    sizes = ["--robots", "2", "--seconds", "3", "--kill-every", "1", "--rounds", "10"]
    # So short a run is all warming up, and may compile kernels.
    command = [sys.executable, "-m", "benchmarks.soak", *sizes, "--growth", "2"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {"fleet: passed", "resets: passed", "spawns: passed"} <= set(done.stdout.splitlines())


def findings_of(position):
    findings = Findings(os.getpid(), SAMPLES)
    findings.walls.check(np.array([position]))
    findings.sample_if_due(1)
    return findings


@pytest.mark.parametrize("position", [TOO_NEAR, OUTSIDE, [np.nan, 0.0]])
def test_a_robot_in_a_wall_is_found(position):
    assert findings_of(FREE).conclude() == []
    (fault,) = findings_of(position).conclude()
    assert "into a wall" in fault


def test_a_jump_through_a_wall_is_found():
    findings = findings_of(FREE)
    findings.walls.check_moves(np.array([[FREE, OUTSIDE]]))
    assert findings.conclude() == ["robots went through walls 1 times"]


def test_a_leak_is_found():
    findings = findings_of(FREE)
    leak = np.ones(int(findings.samples[0]["RSS MiB"] * 2**20 / 5), np.uint8)
    findings.sample_if_due(2)
    del leak
    (fault,) = findings.conclude()
    assert "memory grew" in fault
