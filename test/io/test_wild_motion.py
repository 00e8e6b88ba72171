"""Kernels turn positions into indices without a check, so no wild number may get as far as a pose."""

import dataclasses
import math

import numpy as np
import pytest

from sim_node import InputError, Simulation
from sim_node.core.errors import PluginError
from sim_node.core.state import digest_of
from sim_node.io.yaml_text import parse_yaml
from sim_node.plugins.drives.differential import Differential
from support.readers import SCENARIO, converse
from support.worlds import load

WILD = [math.nan, math.inf, -math.inf, 1e308, -1e8, 10**400]
# A static body may stand anywhere, so no wall refuses it.
THINGS = {"objects": {"post": {"body": {"static": True}}, "crate": {}}}
CHANGES = {
    "teleport": lambda simulation, value: simulation.teleport("post_0", [value, 1, 0]),
    "lift": lambda simulation, value: simulation.teleport("robot_0", [1, 1, 0], value),
    "place": lambda simulation, value: simulation.place("post_0", [1, value, 0]),
    "spawn": lambda simulation, value: simulation.spawn("post", [value, 1, 0]),
    "throw": lambda simulation, value: simulation.throw("crate_0", [0, 0, value]),
    "define": lambda simulation, value: simulation.define("objects", "new", {"body": {"radius": value}}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_wild_change_is_refused_and_leaves_no_trace(change):
    simulation, _ = load(top=THINGS)
    before = simulation.digest()
    for value in WILD:
        with pytest.raises(InputError):
            CHANGES[change](simulation, value)
        assert simulation.digest() == before, value


@pytest.mark.parametrize(
    ("number", "speed"), [("NaN", 0), ("-Infinity", 0), ("1e999", 0), ("9" * 400, 0), ("1e308", 2)]
)
def test_a_wild_input_over_tcp_is_ignored_or_limited(number, speed):
    simulation, robots = load(poses=[[1, 1, 0]])
    line = f'{{"type": "actuatorinput", "being": "robot", "actuators": {{"speed": [{number}]}}}}\n{{"type": "step"}}\n'
    assert converse(simulation, line.encode())[-1]["steps"] == 1
    np.testing.assert_allclose(robots.twist, [[speed, 0, 0]], atol=1e-9)


@pytest.mark.parametrize("physics", ["dynamic", "kinematic"])
@pytest.mark.parametrize("value", [math.nan, 1e308])
def test_a_drive_that_runs_wild_is_stopped_by_name(physics, value):
    class Wild(Differential):
        @classmethod
        def to_twist(cls, params, commands, twist_out):
            twist_out[1, 0] = value

    simulation, robots = load(top={"physics": physics}, count=2, drive={"type": Wild})
    before = robots.pose2d
    with pytest.raises(PluginError, match="robot_1 cannot move at step 0: its drive asks for"):
        simulation.step()
    np.testing.assert_array_equal(robots.pose2d, before)


def with_array(source, name, value, path):
    """A snapshot in which one array is overwritten, under a digest that fits."""
    snapshot = Simulation.load(source).snapshot()
    arrays = {**snapshot.arrays, name: np.full_like(snapshot.arrays[name], value)}
    dataclasses.replace(snapshot, arrays=arrays, index={**snapshot.index, "digest": digest_of(0, arrays)}).write(path)
    return path


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("robot/drive/wheel_twist", -1e308, "huge"),
        ("people/drive/speed", math.nan, "not finite"),
        ("robot/actuators/gripper/grasp", math.nan, "not finite"),
        ("robot/drive/motors/line", math.inf, "not finite"),
        ("robot/sensors/route/route", 1000, "a route that is not there"),
    ],
)
def test_a_snapshot_with_a_wild_array_is_refused(name, value, words, tmp_path):
    with pytest.raises(InputError, match=f"is damaged: {name.rpartition('/')[0]}.*{words}"):
        Simulation.restore(with_array(parse_yaml(SCENARIO, ""), name, value, tmp_path / "s"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("name", "value"), [("people/drive/gate", 0), ("people/drive/way", 1000)])
def test_a_snapshot_that_only_turns_wild_fails_by_name(name, value, tmp_path):
    path = with_array(parse_yaml(SCENARIO, ""), name, value, tmp_path / "s")
    simulation = Simulation.restore(path)
    simulation.engine.runtimes["people"].drive.state.deadline = 0 if value else 100
    with pytest.raises(PluginError, match=r"people.* at step 0"):
        simulation.step()
    assert np.isfinite(simulation.groups["people"].pose2d).all()
