"""Only a scenario, or what the user has allowed, makes us import a module. This one leaves a mark if it runs."""

import contextlib
import json
import sys

import pytest

from sim_node import InputError, Recorder, Recording, Simulation
from sim_node.recording.opening import open_playback
from sim_node.recording.verify import verify
from sim_node.scenario.trust import Trust
from sim_node.simulation.snapshot_folder import SnapshotFolder
from support import readers
from support.worlds import ROOM, scenario, sim

TYPE = "canary:Bird"
CANARY = """\
import pathlib
from sim_node import Observer
pathlib.Path(__file__).with_name("ran").touch()
class Bird(Observer):
    pass
"""
WATCHED = scenario(top={"observers": [{"type": TYPE}]})
REFUSAL = "would run the module 'canary'. If you trust it, add it to `allow`, or give --allow canary"


@pytest.fixture
def has_run(tmp_path, monkeypatch):
    """Says whether the module has run since the last call. It lies wherever a module is looked for."""
    (tmp_path / "canary.py").write_text(CANARY)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def check():
        sys.modules.pop("canary", None)
        found = (tmp_path / "ran").exists()
        (tmp_path / "ran").unlink(missing_ok=True)
        return found

    yield check
    check()


@pytest.fixture
def stored(has_run, tmp_path):
    """A recording and a snapshot of a scenario that names the module."""
    simulation = Simulation.load(WATCHED)
    with Recorder(simulation, tmp_path / "run"):
        simulation.step(2)
    simulation.save(tmp_path / "world.snapshot")
    assert has_run()


MAPS = {
    "observers.json": json.dumps({**ROOM, "observers": [{"type": TYPE}], "type": TYPE}),
    "include.json": json.dumps({**ROOM, "include": "watched.json", "profile": "watched.json"}),
    "observers.yaml": f"{readers.NAV2}observers: [{{type: '{TYPE}'}}]",
    "image.yaml": readers.NAV2.replace("world.png", "canary.py"),
    "tag.yaml": f"{readers.NAV2}note: !!python/module:canary",
    "call.yaml": f"{readers.NAV2}note: !!python/object/apply:canary.Bird []",
    "script.svg": readers.SVG.replace("<title>", f'<script href="canary.py"/><use href="{TYPE}"/><title>'),
    "loader.properties": readers.PROPERTIES.replace("TemplateMedeaConfigurationLoader", TYPE),
    "import.properties": f"{readers.PROPERTIES}import(canary.py)",
}


@pytest.mark.parametrize("name", MAPS)
def test_a_map_imports_nothing(name, has_run, tmp_path):
    readers.write_images(tmp_path)
    (tmp_path / "watched.json").write_text(json.dumps(WATCHED))
    (tmp_path / name).write_text(MAPS[name])
    for source in (name, {"map": name}):
        with contextlib.suppress(InputError):
            Simulation.load(source)
    assert not has_run()


def test_a_scenario_imports_but_not_in_the_place_of_a_map(has_run, tmp_path):
    (tmp_path / "watched.json").write_text(json.dumps({**WATCHED, **ROOM}))
    with pytest.raises(InputError, match="is not a map"):
        Simulation.load({"map": "watched.json"})
    assert not has_run()
    Simulation.load(WATCHED)
    assert has_run()


def test_a_snapshot_imports_only_what_is_allowed(stored, has_run):
    for allow in ((), ["other"], ["canar"], ["canary.inner"]):
        with pytest.raises(InputError, match=REFUSAL):
            Simulation.restore("world.snapshot", allow)
    refused = sim("run", "world.snapshot", "--steps", 1)
    assert (refused.returncode, REFUSAL in refused.stderr, has_run()) == (2, True, False)
    assert Simulation.restore("world.snapshot", allow=["canary"]).steps == 2
    assert has_run()


def test_a_recording_imports_only_when_it_is_verified_with_leave(stored, has_run, tmp_path):
    assert Recording("run").groups["robot"].pose2d.shape == (3, 1, 3)
    assert open_playback(tmp_path / "run").seek(2).clock.tick == 2
    with pytest.raises(InputError, match=REFUSAL):
        verify("run", Trust.of(()))
    assert not has_run()
    assert verify("run", Trust.of(["canary"])).steps == 2
    assert has_run()


def test_a_tcp_client_imports_only_what_is_allowed(stored, has_run, tmp_path):
    simulation, restore = Simulation.load(scenario()), b'{"type": "restore", "name": "world"}\n'
    kinds = (TYPE, "register", "actuatorinput", "describe", "restore")
    requests = [{"type": kind, **dict.fromkeys(("being", "concerns", "name", "allow"), TYPE)} for kind in kinds]
    requests.append({"type": "restore", "name": "world", "allow": ["canary"]})
    lines = "".join(f"{json.dumps(request)}\n" for request in requests).encode()
    assert REFUSAL in readers.converse(simulation, lines, SnapshotFolder(tmp_path))[-1]["message"]
    assert not has_run()
    answers = readers.converse(simulation, restore, SnapshotFolder(tmp_path, Trust.of(["canary"])))
    assert (answers[-1]["type"], has_run()) == ("restored", True)


def test_a_spawn_takes_no_module_and_no_file(has_run, tmp_path):
    """ROS's spawn service goes through this."""
    (tmp_path / "bird.yaml").write_text(json.dumps({"observers": [{"type": TYPE}]}))
    simulation = Simulation.load(scenario())
    for kind in (TYPE, "canary", "bird", "bird.yaml", str(tmp_path / "bird.yaml")):
        with pytest.raises(InputError, match="no group or profile"):
            simulation.spawn(kind)
    assert not has_run()


def test_a_ros_client_cannot_restore_what_is_not_allowed(stored, has_run, ros, tmp_path):
    from std_srvs.srv import Trigger

    ros.world(scenario(), "--paused", "--snapshots", str(tmp_path))
    assert REFUSAL in ros.call("restore", Trigger).message
    assert not has_run()
