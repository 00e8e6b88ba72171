"""Groups that are alike are stepped as one, which must change nothing."""

import numpy as np
import pytest

from sim_node import Simulation
from sim_node.simulation import pools

ROBOT = {"profile": "turtlebot4", "controller": {"type": "avoid", "speed": 0.3}}


def digests(physics, folder, **changes):
    groups = {f"g{k}": {**ROBOT, "count": 1 + k % 2, **changes} for k in range(9)}
    groups["g4"] = {**ROBOT, "drive": {"max_speed": 0.1}}
    simulation, found = Simulation.load({"map": "arena", "physics": physics, "groups": groups}, 3), []
    for change in (
        lambda: simulation.groups["g1"].command([0.2, 1], robots=[1], timeout=0.5),
        lambda: simulation.spawn("g2"),
        lambda: simulation.teleport("g6_0", simulation.groups["g6"].pose2d[0] + [0, 0, 1]),
        lambda: simulation.delete("g0_0"),
        lambda: simulation.save(folder / "s.snapshot"),
    ):
        change()
        found.append(simulation.groups["g6"].read("scan").tobytes())
        simulation.step(33)
        found += [simulation.groups["g2"].read("scan").tobytes(), simulation.digest(), simulation.metrics()]
    assert Simulation.restore(folder / "s.snapshot").groups["g2"].names == ("g2_0", "g2_1")
    assert np.abs(simulation.groups["g8"].twist).max() > 0
    return found, len(simulation.engine.stepped)


@pytest.mark.parametrize("physics", ["dynamic", "kinematic"])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"sensors": {"scan": {"beams": 40, "noise": [0.01, 0.02], "dropout": 0.1, "false_hits": 0.1}}},
        {"drive": {"drift": {"linear": 0.1}}, "controller": {"type": "avoid", "period": 0.1, "jitter": 0.2}},
        {"realistic": True, "sensors": {"scan": {"beams": 40}}},
    ],
    ids=["ideal", "noise", "drift and jitter", "realistic"],
)
def test_a_run_is_the_same_with_and_without_them(physics, changes, tmp_path, monkeypatch):
    pooled, stepped = digests(physics, tmp_path, **changes)
    assert stepped == 3
    monkeypatch.setattr(pools, "MIN_GROUPS", 100)
    assert (pooled, 9) == digests(physics, tmp_path, **changes)


def test_a_robots_noise_follows_from_its_name_and_not_from_its_group():
    robot = {"profile": "turtlebot3_burger", "realistic": True}
    poses, names = [[-2, 0, 0], [2, 0, 1]], ["first_0", "anna"]
    together = {"all": {**robot, "poses": poses, "names": names}}
    apart = {"other": {**robot, "poses": poses[1:], "names": names[1:]}, "first": {**robot, "poses": poses[:1]}}
    readings = []
    for groups in (together, apart):
        simulation = Simulation.load({"map": "arena", "groups": groups}, 3)
        for group in simulation.groups.values():
            group.command([0.2, 0.3])
        simulation.step(40)
        readings.append(
            {
                name: [group.read(sensor)[index].tolist() for sensor in ("scan", "imu", "odom")]
                for group in simulation.groups.values()
                for index, name in enumerate(group.names)
            }
        )
    assert readings[0] == readings[1]
    assert readings[0]["anna"][1] != readings[0]["first_0"][1]
