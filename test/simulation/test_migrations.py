"""What `test/stored` does not show of migrations."""

from pathlib import Path

import pytest

from sim_node import Array, InputError, Simulation
from sim_node.plugins.sensors.battery import Battery
from sim_node.scenario import packing
from support.worlds import scenario

WORLD = scenario(poses=[[1, 1, 0]], sensors={"battery": {"type": "battery"}})


def test_a_snapshot_of_a_later_revision_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(packing, "REVISION", packing.REVISION + 1)
        Simulation.load(WORLD).save(tmp_path / "new")
    with pytest.raises(InputError, match="made by a later sim"):
        Simulation.restore(tmp_path / "new")


def test_without_a_migration_a_new_array_is_not_guessed(tmp_path, monkeypatch):
    Simulation.load(WORLD).save(tmp_path / "old")
    arrays = Battery.arrays
    monkeypatch.setattr(Battery, "arrays", lambda self: {**arrays(self), "used": Array()})
    with pytest.raises(InputError, match="lacks the array robot/sensors/battery/used"):
        Simulation.restore(tmp_path / "old")


@pytest.mark.parametrize(
    ("profile", "ros", "child"),
    [
        ("turtlebot3_burger", {"odom_child": "base_link"}, "base_link"),
        ("turtlebot3_burger", {"odom_child": "base_link", "frames": {"link": "chassis"}}, "chassis"),
        ("turtlebot3_burger", {"odom_child": "base_link", "frames": {"base": "foot"}}, "foot"),
        ("turtlebot4", {"odom_child": "base_footprint"}, "base_footprint"),
        ("turtlebot4", {"frames": {"link": "chassis"}}, "chassis"),
    ],
)
def test_a_scenario_of_the_first_release_keeps_its_odometrys_frame(profile, ros, child):
    for top, own in (({"ros": ros}, {}), ({}, {"ros": ros})):
        loaded = Simulation.load(
            {"version": 1, "map": "arena", **top, "groups": {"robot": {"profile": profile, **own}}}
        )
        assert loaded.scenario.plans["robot"].ros.base_frame == child


def test_a_released_snapshot_opens_although_it_built_a_fault_for_a_group_of_a_similar_name():
    simulation = Simulation.restore(Path(__file__).parent / "data" / "similar_names.snapshot")
    assert simulation.steps == 20
    simulation.step(10)
    ticks = [simulation.view.fleets[name].sensors["scan"].output.tick[0] for name in ("robot", "robot_big")]
    assert ticks == [30, 4]
