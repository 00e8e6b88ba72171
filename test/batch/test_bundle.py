import json
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

from sim_node import InputError, Simulation
from sim_node.batch.bundle import Bundle
from sim_node.core import resources
from sim_node.plugins.controllers.avoid import Avoid
from sim_node.plugins.files import read_bytes
from sim_node.scenario.compile import load_scenario
from support.worlds import LIDAR, ROOM, scenario, write_yaml

DRIVER = """
from pathlib import Path

from packed_parts import gains
from sim_node import Controller
from sim_node.plugins.files import read_bytes


class Driver(Controller):
    def setup(self):
        self.turn = float(read_bytes(Path(__file__).parent / "turn.txt"))

    def act(self, readings):
        from packed_parts.late import FACTOR

        return self.robots.commands_for(gains.SPEED * FACTOR, self.turn)
"""


def forget():
    for name in [name for name in sys.modules if name.startswith("packed_")]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def _own_modules_and_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    forget()


def project(root, speed=0.2):
    """A scenario with a profile, a Nav2 map whose image is in ../data, and a controller that imports a package."""
    for folder in ("worlds/packed_parts", "data"):
        (root / folder).mkdir(parents=True)
    worlds = root / "worlds"
    cv2.imwrite(str(root / "data/floor.png"), np.full((60, 80), 255, np.uint8))
    write_yaml(worlds / "floor.yaml", {"image": "../data/floor.png", "resolution": 0.1, "origin": [0, 0, 0]})
    write_yaml(worlds / "bot.yaml", {"version": 1, "controller": {"type": "packed_driver:Driver"}})
    (worlds / "packed_driver.py").write_text(DRIVER)
    (worlds / "turn.txt").write_text("0.3")
    (worlds / "packed_parts/gains.py").write_text("from .base import SPEED")
    (worlds / "packed_parts/base.py").write_text(f"SPEED = {speed}")
    (worlds / "packed_parts/late.py").write_text("FACTOR = 2")
    (worlds / "packed_unused.py").write_text("")
    return write_yaml(worlds / "world.yaml", scenario(top={"map": "floor.yaml"}, profile="bot.yaml", count=2))


def digest(loaded):
    simulation = Simulation(loaded, 1)
    simulation.step(10)
    return simulation.digest()


def pack(source, overrides=None):
    """The digest of an ordinary run, and the bundle after a trip through JSON."""
    Simulation(loaded := load_scenario(source, overrides))
    bundle = Bundle.of(loaded)
    expected = digest(loaded)
    forget()
    data, blobs = bundle.to_data()
    return expected, Bundle.from_data(json.loads(json.dumps(data)), blobs)


def run_packed(bundle):
    with bundle.opened() as loaded:
        return digest(loaded)


@pytest.mark.parametrize("how", ["absolute", "relative", "home", "override", "dict"])
def test_a_bundle_runs_elsewhere_once_its_sources_are_gone(tmp_path, monkeypatch, how):
    path = project(tmp_path / "here")
    monkeypatch.chdir(path.parent if how == "dict" else tmp_path / "here")
    monkeypatch.setenv("HOME", str(tmp_path / "here"))
    write_yaml(tmp_path / "here/room.yaml", ROOM)
    source, overrides = {
        "absolute": (path, None),
        "relative": ("worlds/world.yaml", None),
        "home": ("~/worlds/world.yaml", None),
        "override": (path, {"map": "room.yaml", "groups.robot.count": np.int64(3)}),
        "dict": (scenario(top={"map": Path("floor.yaml")}, profile="bot.yaml"), None),
    }[how]
    expected, bundle = pack(source, overrides)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "nobody"))
    shutil.rmtree(tmp_path / "here")

    assert run_packed(bundle) == expected
    assert list(bundle.modules) == [
        "packed_driver",
        "packed_parts",
        *(f"packed_parts.{n}" for n in ("base", "gains", "late")),
    ]
    assert not [name for name in sys.modules if name.startswith("packed_")]


def test_built_in_files_come_from_the_bundle_wherever_sim_is_installed(tmp_path, monkeypatch):
    expected, bundle = pack("turtlebot3")
    assert all(name.startswith("built-in ") for name in bundle.fingerprints())
    for folder in ("config", "maps"):
        shutil.copytree(resources.share() / folder, tmp_path / "install" / folder)
    (tmp_path / "install/config/profiles/turtlebot3_burger.yaml").write_text("broken: [")
    monkeypatch.setattr(resources, "share", lambda: tmp_path / "install")

    assert run_packed(bundle) == expected


def test_a_file_that_appears_later_does_not_replace_a_built_in_map(tmp_path):
    expected, bundle = pack(scenario(top={"map": "arena"}))
    write_yaml(tmp_path / "arena", ROOM)
    assert run_packed(bundle) == expected


def test_the_packed_copy_runs_and_not_a_later_edit(tmp_path):
    expected, bundle = pack(project(tmp_path))
    (tmp_path / "worlds/packed_parts/base.py").write_text("SPEED = 0.01")
    assert run_packed(bundle) == expected


def test_bundles_with_modules_of_one_name_run_side_by_side(tmp_path):
    (slow, first), (fast, second) = pack(project(tmp_path / "a", 0.1)), pack(project(tmp_path / "b", 0.2))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run_packed, [first, second] * 4)) == [slow, fast] * 4
    assert slow != fast


def test_a_cached_numba_function_works_without_its_file(tmp_path):
    path = project(tmp_path / "here")
    code = "import numba\n@numba.njit(cache=True)\ndef two():\n    return 2\nFACTOR = two()\n"
    (path.parent / "packed_parts/late.py").write_text(code)
    expected, bundle = pack(path)
    shutil.rmtree(tmp_path / "here")
    assert run_packed(bundle) == expected


def test_a_run_leaves_other_threads_alone(tmp_path):
    note = tmp_path / "note"
    note.write_bytes(b"text")
    _, bundle = pack(scenario())
    read = []
    with bundle.opened():
        other = threading.Thread(target=lambda: read.append(read_bytes(note)))
        other.start()
        other.join()
        with pytest.raises(InputError, match="is not among the files that were packed"):
            read_bytes(note)
    assert read == [b"text"]


def test_fingerprints_follow_content_and_not_place(tmp_path):
    first, moved, changed = (
        pack(project(tmp_path / name, speed))[1].fingerprints() for name, speed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first == moved
    assert "../data/floor.png" in first
    assert [name for name in first if first[name] != changed[name]] == ["packed_parts/base.py"]


def test_a_class_in_a_dict_is_packed_by_name_if_it_has_one():
    expected, bundle = pack(scenario(sensors={"scan": LIDAR}, controller={"type": Avoid}))
    assert run_packed(bundle) == expected

    class Inner(Avoid):
        pass

    with pytest.raises(InputError, match="Inner cannot be packed"):
        Bundle.of(load_scenario(scenario(controller={"type": Inner})))
