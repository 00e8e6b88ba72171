import json
import os

import pytest

from support.worlds import LIDAR, ROOT, scenario, sim, write_yaml


@pytest.fixture
def write_test(tmp_path):
    """Writes a test of one robot without a namespace, driven by nodes of these kinds."""

    def write(*kinds, **keys):
        nodes = [["python", str(ROOT / "test/support/lockstep_nodes.py"), kind] for kind in kinds]
        world = scenario(
            poses=[[0, 2, 0]], sensors={"scan": {**LIDAR, "rate": 5, "noise": 0.02}}, ros={"namespace": ""}
        )
        expect = [{"type": "metric", "name": "distance", "min": 0.1}]
        usual = {"scenario": world, "nodes": nodes, "duration": 3, "expect": expect, "lockstep_timeout": 600}
        return write_yaml(tmp_path / "t.yaml", {**usual, "startup_timeout": 120, **keys})

    return write


@pytest.fixture
def run_test(tmp_path):
    """Runs `sim test --json`, and returns its list and its log."""

    def run(file, *arguments, status=0, **variables):
        done = sim("test", file, "--json", "--out", tmp_path / "out", *arguments, env={**os.environ, **variables})
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stdout + done.stderr
        return json.loads(done.stdout), done.stderr

    return run
