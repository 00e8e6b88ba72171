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
    return found, len(simulation.engine._stepped)


@pytest.mark.parametrize("physics", ["dynamic", "kinematic"])
@pytest.mark.parametrize(
    ("changes", "stepped"),
    [({}, 3), ({"sensors": {"scan": {"noise": 0.01}}}, 9), ({"drive": {"drift": {"linear": 0.1}}}, 9)],
)
def test_a_run_is_the_same_with_and_without_them(physics, changes, stepped, tmp_path, monkeypatch):
    pooled = digests(physics, tmp_path, **changes)
    monkeypatch.setattr(pools, "MIN_GROUPS", 100)
    assert pooled == (digests(physics, tmp_path, **changes)[0], stepped)
