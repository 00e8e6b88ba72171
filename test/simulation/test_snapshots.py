"""A restored run is the run that went on from the save."""

import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from sim_node import Array, Controller, Field, InputError, Simulation
from sim_node.core import resources
from sim_node.ros.messages.names import names_in
from support.worlds import LIDAR, load, scenario, write_yaml

MINE = """
import pathlib
from sim_node import Array, Controller

pathlib.Path(__file__).with_suffix(".imported").touch()


class Counter(Controller):
    def arrays(self):
        return {"count": Array()}

    def act(self, readings):
        self.memory.count += self.rng.random(self.robots.count)
        return self.robots.commands_for(0.2, self.memory.count % 1)
"""


def assert_goes_on_alike(simulation, path, steps=200, allow=()):
    before = simulation.digest()
    simulation.save(path)
    restored = Simulation.restore(path, allow)
    assert restored.digest() == simulation.digest() == before
    simulation.step(steps)
    restored.step(steps)
    assert restored.digest() == simulation.digest() != before
    assert restored.metrics() == pytest.approx(simulation.metrics(), nan_ok=True, abs=0, rel=0)
    return restored


def python(code, cwd):
    return subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", resources.scenarios())
def test_every_built_in_scenario_has_the_same_digest_a_thousand_steps_later(name, tmp_path):
    simulation = Simulation.load(name, seed=3, threads=1)
    simulation.step(137)
    restored = assert_goes_on_alike(simulation, tmp_path / "world.snapshot", 1000)
    restored.reset()
    assert restored.digest() == Simulation.load(name, seed=3).digest()


def test_a_heap_in_contact_goes_on_alike(tmp_path):
    boxes = {"objects": {"box": {"count": 25, "body": {"box": [0.4, 0.3]}}}}
    simulation, robots = load(count=40, top=boxes)
    robots.command([1.0, 0.1])
    simulation.step(400)
    assert robots.touching.sum() > 20
    assert_goes_on_alike(simulation, tmp_path / "heap")


def test_held_commands_spawned_things_and_events_are_kept(tmp_path):
    zones = {"zones": {"gate": {"box": [1.5, 0, 2, 2], "events": True}}}
    simulation, robots = load(poses=[[1, 1, 0], [1, 3, 0], [5, 3, 0]], top=zones)
    robots.command([[0.5, 0]], [0])
    robots.command([[0.3, 0]], [1], timeout=2.0)
    simulation.spawn("turtlebot3_burger", [6, 1, 0], name="guest")
    simulation.spawn("robot")
    simulation.delete("robot_2")
    simulation.step(50)
    restored = assert_goes_on_alike(simulation, tmp_path / "s")
    assert restored.groups["robot"].names == ("robot_0", "robot_1", "robot_3")
    assert restored.groups["turtlebot3_burger"].names == ("guest",)
    assert restored.groups["robot"].pose2d[:2, 0] == pytest.approx([3.5, 1.6])
    events = restored.events()
    assert events == simulation.events()
    assert [event.type for event in events if event.name == "robot_0"] == ["entry", "exit"]
    assert restored.spawn("robot") == simulation.spawn("robot") == "robot_4"
    assert restored.spawn("epuck") == simulation.spawn("epuck")
    assert restored.digest() == simulation.digest()
    restored.reset()
    assert list(restored.groups) == ["robot"]


def test_a_field_that_was_built_while_running_is_kept(tmp_path):
    field = Field.empty(4, 4)
    field.simulation.define("objects", "crate", {"poses": [[1, 1, 0]], "body": {"box": [0.3, 0.3]}})
    field.simulation.throw("crate_0", [-0.5, 0, 1])
    restored = assert_goes_on_alike(field.simulation, tmp_path / "s")
    assert restored.objects["crate"].pose2d[0, 0] < 1


def test_it_holds_the_map_and_the_models_as_they_were_when_loaded(tmp_path):
    project = tmp_path / "my project é"
    project.mkdir()
    image = np.full((60, 80), 255, np.uint8)
    image[20:40, 50:55] = 0
    cv2.imencode(".png", image)[1].tofile(project / "room.png")
    (project / "room.yaml").write_text("image: room.png\nresolution: 0.1\norigin: [0, 0, 0]\n")
    (project / "robot.gltf").write_text('{"buffers": [{"uri": "the%20mesh.bin"}, {"uri": "../secret.txt"}]}')
    (project / "the mesh.bin").write_bytes(b"triangles")
    (tmp_path / "secret.txt").write_text("private")
    body = {"radius": 0.2, "model": {"file": "robot.gltf"}}
    data = scenario(count=4, body=body, sensors={"scan": LIDAR}, controller={"type": "avoid"}, top={"map": "room.yaml"})
    simulation = Simulation.load(write_yaml(project / "world.yaml", data))
    shutil.rmtree(project)
    restored = assert_goes_on_alike(simulation, tmp_path / "s")
    kept = set(restored.snapshot().files.values())
    assert b"triangles" in kept and b"private" not in kept
    restored.reset(5)
    assert_goes_on_alike(restored, tmp_path / "s")


def test_a_users_module_is_imported_only_if_allowed(tmp_path):
    (tmp_path / "project").mkdir()
    module, mark = tmp_path / "project" / "mine.py", tmp_path / "project" / "mine.imported"
    module.write_text(MINE)
    write_yaml(tmp_path / "project" / "w.yaml", scenario(count=3, controller={"type": "mine:Counter"}))
    start = "from sim_node import Simulation\n"
    go_on = "s.step(100); print(s.digest())"
    saved = python(f"{start}s = Simulation.load('project/w.yaml'); s.step(20); s.save('s'); {go_on}", tmp_path)
    mark.unlink()

    refused = python(f"{start}Simulation.restore('project/../s', allow=['other'])", tmp_path)
    assert "groups.robot.controller.type: would run the module 'mine'" in refused.stderr
    assert not mark.exists()
    assert python(f"{start}s = Simulation.restore('s', ['mine']); {go_on}", tmp_path).stdout == saved.stdout != ""
    (tmp_path / "project").rename(tmp_path / "moved")
    assert python(f"{start}s = Simulation.restore('s', 'moved/mine.py'); {go_on}", tmp_path).stdout == saved.stdout
    assert "there is no module 'mine'" in python(f"{start}Simulation.restore('s', ['mine'])", tmp_path).stderr


def test_a_class_may_be_allowed_itself_and_must_still_fit(tmp_path):
    class Spinner(Controller):
        size = 2

        def arrays(self):
            return {"memory": Array((self.size,))}

        def act(self, readings):
            self.memory.memory += 1
            return [0.1, self.rng.random()]

    simulation, _ = load(controller={"type": Spinner})
    assert_goes_on_alike(simulation, tmp_path / "s", allow=[Spinner])
    with pytest.raises(InputError, match="would run the module"):
        Simulation.restore(tmp_path / "s")
    Spinner.size = 3
    with pytest.raises(InputError, match=r"does not fit its scenario.*robot/controller/memory.*\(1, 2\)"):
        Simulation.restore(tmp_path / "s", [Spinner])


def test_a_failed_save_changes_nothing(tmp_path, monkeypatch):
    simulation, _ = load()
    simulation.save(tmp_path / "s")
    first, engine = (tmp_path / "s").read_bytes(), simulation.engine
    simulation.step(3)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        simulation.save(tmp_path / "s")
    assert (tmp_path / "s").read_bytes() == first and os.listdir(tmp_path) == ["s"] and simulation.engine is engine


def test_only_a_snapshot_is_replaced(tmp_path):
    simulation, _ = load()
    precious = write_yaml(tmp_path / "world.yaml", scenario())
    with pytest.raises(InputError, match="is no snapshot"):
        simulation.save(precious)
    with pytest.raises(InputError, match="is a folder"):
        simulation.save(tmp_path)
    with pytest.raises(InputError, match="is not a snapshot"):
        Simulation.restore(precious)
    with pytest.raises(InputError, match="no such file"):
        Simulation.restore(tmp_path / "absent")
    assert Simulation.load(precious).steps == 0


def test_numpy_opens_it_without_pickles(tmp_path):
    simulation, robots = load(count=3)
    simulation.save(tmp_path / "s")
    with np.load(tmp_path / "s", allow_pickle=False) as stored:
        assert np.array_equal(stored["state/bodies/pose"], robots.pose2d)
        assert json.loads(stored["index.json"])["version"] == 3


def test_a_spawned_robots_own_namespace_is_kept(tmp_path):
    simulation = Simulation.load("turtlebot3")
    simulation.spawn("robot", name="guest", namespace="fleet/r1")
    simulation.save(tmp_path / "a.snapshot")
    crew = Simulation.restore(tmp_path / "a.snapshot").engine.runtimes["robot"]
    assert [robot.namespace for robot in names_in(crew.group, crew.plan)] == ["", "fleet/r1"]
