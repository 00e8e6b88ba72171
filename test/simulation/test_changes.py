"""What a spawn or a delete leaves as it was, and what front ends hear of it."""

import numpy as np
import pytest

from sim_node import Simulation
from sim_node.simulation.events import Listener, ViewChanges
from support.worlds import scenario


def test_a_spawned_robot_has_real_readings_at_once():
    sensors = {
        "scan": {"type": "lidar", "beams": 4, "rate": 1, "range_max": 20},
        "battery": {"type": "battery", "rate": 1},
        "inbox": {"type": "inbox", "rate": 1},
    }
    world = scenario(poses=[[1, 1, 0]], sensors=sensors, actuators={"radio": {"type": "signal", "size": 2}})
    simulation = Simulation.load(world)
    robots = simulation.groups["robot"]
    simulation.step(7)
    before = robots.read("battery")
    simulation.spawn("robot", [3, 2, 0])
    assert robots.read("battery.charge")[1] == 1
    assert (robots.read("inbox.number") == -1).all()
    assert robots.read("scan")[1].min() > 1
    assert np.array_equal(robots.read("battery")[:1], before)


def test_a_groups_number_in_readings_stays_when_another_group_is_added(tmp_path):
    crate = {"crate": {"poses": [[1.5, 1, 0]]}}
    simulation = Simulation.load(
        scenario(poses=[[1, 1, 0]], sensors={"rays": {"type": "proximity", "count": 1}}, top={"objects": crate})
    )
    assert simulation.groups["robot"].read("rays.group") == [[1]]
    simulation.spawn("turtlebot3_burger", [3, 3, 0])
    simulation.step()
    simulation.save(tmp_path / "saved")
    for each in (simulation, Simulation.restore(tmp_path / "saved")):
        each.step()
        assert each.groups["robot"].read("rays.group") == [[1]]
        assert each.groups["robot"].read("rays.kind.object") == [[True]]


def test_each_change_is_told_once_and_says_whether_the_view_is_new():
    simulation, heard = Simulation.load(scenario(poses=[[1, 1, 0]])), []

    class Noting(Listener):
        view = simulation.view

        def changed(self, change):
            heard.append(change.kind)
            assert change.replaces_view == (simulation.view is not self.view)
            self.view = simulation.view

    simulation.event_bus.subscribe(Noting())
    later = ViewChanges(simulation.event_bus)
    simulation.groups["robot"].command([0.1, 0])
    simulation.teleport("robot_0", [2, 2, 0])
    assert later.pop() is None
    simulation.reset()
    simulation.delete(simulation.spawn("robot"))
    with pytest.raises(ValueError, match="wall"):
        simulation.spawn("robot", [1e3, 0, 0])
    assert heard == ["command", "teleport", "reset", "spawn", "delete"]
    assert later.pop().is_reset
    assert later.pop() is None
