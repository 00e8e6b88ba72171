"""Stored runs open, and go on as they would have, after a built-in plug-in has gained an array and a setting."""

from pathlib import Path

import numpy as np
import pytest

from sim_node import Array, InputError, Recorder, Simulation
from sim_node.plugins.sensors.battery import Battery
from sim_node.recording.verify import verify
from sim_node.scenario import migrations
from sim_node.scenario.migrations import Migration
from sim_node.scenario.trust import Trust
from support.worlds import scenario

WORLD = scenario(poses=[[1, 1, 0]], sensors={"battery": {"type": "battery", "capacity": 0.01}})


def upgrade(monkeypatch, declared=True):
    """The battery now counts what it has used, and by default draws more when idle."""
    arrays, track = Battery.arrays, Battery.track

    class Params(Battery.Params):
        idle_current: float = 0.8

    def counting(self):
        track(self)
        self.state.used = 1 - self.state.charge

    monkeypatch.setattr(Battery, "Params", Params)
    monkeypatch.setattr(Battery, "arrays", lambda self: {**arrays(self), "used": Array()})
    monkeypatch.setattr(Battery, "track", counting)
    monkeypatch.setattr("sim_node.scenario.plugins._full_params", lambda cls, base: cls.Params)
    added = {"used": lambda state: 1 - state.charge}
    migration = Migration("sensors", "battery", lambda block: block.setdefault("idle_current", 0.5), added)
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, *[migration] * declared])


def test_a_snapshot_gains_the_array_and_keeps_its_old_setting(tmp_path, monkeypatch):
    old = Simulation.load(WORLD)
    old.step(50)
    old.save(tmp_path / "old")
    used = 1 - old.groups["robot"].read("battery.charge")
    old.step(50)

    upgrade(monkeypatch)
    restored = Simulation.restore(tmp_path / "old")
    assert restored.view.arrays["robot/sensors/battery/used"] == used > 0
    restored.step(50)
    assert np.array_equal(restored.groups["robot"].read("battery"), old.groups["robot"].read("battery"))
    assert Simulation.load(WORLD).groups["robot"].read("battery.current") == -0.8

    restored.save(tmp_path / "new")
    assert Simulation.restore(tmp_path / "new").digest() == restored.digest()
    monkeypatch.undo()
    with pytest.raises(InputError, match="made by a later sim"):
        Simulation.restore(tmp_path / "new")


def test_a_recording_still_verifies(tmp_path, monkeypatch):
    old = Simulation.load(WORLD)
    with Recorder(old, tmp_path / "run"):
        old.step(120)
    digest = old.digest()
    upgrade(monkeypatch)
    assert verify(tmp_path / "run", Trust.of(())).digest == digest


def test_without_a_migration_the_snapshot_is_refused(tmp_path, monkeypatch):
    Simulation.load(WORLD).save(tmp_path / "old")
    upgrade(monkeypatch, declared=False)
    with pytest.raises(InputError, match="lacks the array robot/sensors/battery/used"):
        Simulation.restore(tmp_path / "old")


def test_a_released_snapshot_opens_although_it_built_a_fault_for_a_group_of_a_similar_name():
    simulation = Simulation.restore(Path(__file__).parent / "data" / "similar_names.snapshot")
    assert simulation.steps == 20
    simulation.step(10)
    ticks = [simulation.view.fleets[name].sensors["scan"].output.tick[0] for name in ("robot", "robot_big")]
    assert ticks == [30, 4]
