"""What is stored names no folder of the machine that stored it, and opens on any other."""

import shutil
import sys
import zipfile

import cv2
import numpy as np
import pytest

from sim_node import PluginError, Recorder, Simulation
from sim_node.recording.verify import verify
from sim_node.scenario.trust import Trust
from support.descriptions import write_cart
from support.worlds import ROOT, write_yaml

PLUG_IN = """
from pathlib import Path
from sim_node import Controller, read_bytes

class Weighted(Controller):
    def setup(self):
        self.speed = float(read_bytes(Path(__file__).parent / "speed.txt"))
        self.speed += float(read_bytes(Path.home() / "more.txt"))

    def act(self, readings):
        if readings["odom"][0, 0] > 0.2:
            raise ValueError("too far")
        return [self.speed, 0.0]
"""


def contents(path):
    """The bytes of every file in a folder or an archive."""
    for file in [path] if path.is_file() else filter(lambda each: each.is_file(), path.rglob("*")):
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                yield from map(archive.read, archive.namelist())
        else:
            yield file.read_bytes()


def assert_private(stored, *folders):
    for content in contents(stored):
        for folder in folders:
            assert str(folder).encode() not in content, content[:2000]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A scenario in a user's home, with a map beside its folder, a texture outside the home, a robot and a plug-in."""
    home, outside = tmp_path / "alice", tmp_path / "data"
    for folder in (home / "work" / "scenarios", home / "work" / "maps", outside):
        folder.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    cv2.imwrite(str(home / "work/maps/m.png"), np.full((80, 120), 254, np.uint8))
    cv2.imwrite(str(outside / "floor.png"), np.full((8, 8, 3), 90, np.uint8))
    write_yaml(home / "work/maps/m.yaml", {"image": "m.png", "resolution": 0.05, "origin": [0, 0, 0]})
    (home / "work/scenarios/weighted.py").write_text(PLUG_IN)
    (home / "work/scenarios/speed.txt").write_text("0.2")
    (home / "more.txt").write_text("0.1")
    cart = {
        "profile": f"~/{write_cart(home / 'robots').relative_to(home)}",
        "xacro_args": {"simulator": "control"},
        "poses": [[1, 1, 0]],
    }
    groups = {"cart": {**cart, "controller": {"type": "weighted:Weighted"}}, "other": {"profile": "epuck"}}
    data = {"version": 1, "map": "../maps/m.yaml", "floor": {"background": "../../../data/floor.png"}, "groups": groups}
    yield write_yaml(home / "work/scenarios/s.yaml", data)
    sys.modules.pop("weighted", None)


@pytest.mark.parametrize("cwd", ["alice/work/scenarios", "alice", "data", "/"])
def test_snapshots_and_recordings_hold_no_paths_and_open_elsewhere(cwd, project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / cwd)
    simulation, stored = Simulation.load(project), tmp_path / "stored"
    with Recorder(simulation, stored / "run"):
        simulation.step(5)
        simulation.spawn("turtlebot4")
        simulation.save(stored / "s.snapshot")
        simulation.change_setting("groups.other.drive.max_speed", 0.1)
        with pytest.raises(PluginError, match="too far"):
            simulation.step(100)
    assert_private(stored, tmp_path, "alice", ROOT)

    for gone in ("alice/work/maps", "alice/robots"):
        shutil.rmtree(tmp_path / gone)
    for gone in ("alice/more.txt", "alice/work/scenarios/speed.txt", "data/floor.png"):
        (tmp_path / gone).unlink()
    monkeypatch.setenv("HOME", str(tmp_path / "bob"))
    module = project.with_name("weighted.py")
    for folder in (stored, "/"):
        monkeypatch.chdir(folder)
        assert verify(stored / "run", Trust.of(module)).failures
        restored = Simulation.restore(stored / "s.snapshot", module)
        restored.save(stored / "again.snapshot")
        again = Simulation.restore(stored / "again.snapshot", module)
        again.reset()
        again.step(10)
        assert again.groups["cart"].twist[0, 0] == pytest.approx(0.3)
    assert_private(stored, tmp_path, "alice", "bob", ROOT)


def test_a_batch_holds_no_paths(project, tmp_path, monkeypatch):
    api = pytest.importorskip("sim_node.batch.api", reason="needs the batch extra")
    monkeypatch.chdir(tmp_path / "data")
    maps = [str(tmp_path / "alice/work/maps" / name) for name in ("m.yaml", "m.png")]
    plan = api.make_plan(
        project, steps=100, sweeps={"map": maps}, settings={"floor.background": str(tmp_path / "data/floor.png")}
    )
    outcome = api.run_batch(plan, tmp_path / "out", workers=1)
    assert [(run.parameters["map"], run.error.rpartition(" ")[2]) for run in outcome.results] == [
        (f"~/work/maps/{name}", "(~/work/scenarios/weighted.py:12)") for name in ("m.yaml", "m.png")
    ]
    assert_private(tmp_path / "out", tmp_path, "alice", ROOT)
