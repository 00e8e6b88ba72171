import math

import numpy as np
import pytest

from sim_node import Simulation
from support.worlds import ROOM, load


def world(mass=0.2, *, cube=(1.25, 2, 0), walls=(), panel=None, own_mass=1.0, yaw=0.0, **gripper):
    objects = {"cube": {"poses": [cube], "body": {"box": [0.12, 0.12], "mass": mass}}}
    if panel:
        objects["panel"] = {"poses": [panel], "body": {"box": [0.01, 1], "static": True}}
    simulation, robot = load(
        top={"map": {**ROOM, "obstacles": list(walls)}, "objects": objects},
        poses=[[1, 2, yaw]],
        body={"box": [0.3, 0.3], "mass": own_mass},
        actuators={"gripper": {"type": "gripper", "mount": [0.15, 0, 0], **gripper}},
        sensors={"held": {"type": "holding"}},
    )
    robot.set("gripper", [1])
    simulation.step(30)
    return simulation, robot, simulation.objects["cube"]


@pytest.mark.parametrize("seed", range(8))
def test_what_is_held_stays_in_the_jaws_through_any_manoeuvre(seed):
    rng = np.random.default_rng(seed)
    yaw, own_mass = rng.uniform(-3, 3), 10 ** rng.uniform(0, 1.5)
    place = (1 + 0.25 * math.cos(yaw), 2 + 0.25 * math.sin(yaw), yaw)
    simulation, robot, cube = world(own_mass * rng.uniform(0.01, 0.3), cube=place, own_mass=own_mass, yaw=yaw)
    for _ in range(20):
        robot.command([rng.uniform(-1, 1), rng.uniform(-3, 3)])
        simulation.step(25)
        (x, y, facing), held = robot.pose2d[0], cube.pose2d[0]
        assert math.dist(held[:2], (x + 0.25 * math.cos(facing), y + 0.25 * math.sin(facing))) < 0.01
        assert abs(math.remainder(held[2] - facing, math.tau)) < 0.05
    assert robot.read("held")[0, 0]
    assert simulation.metrics()["distance"] > 1


@pytest.mark.parametrize("speed", [0.5, -0.5])
def test_held_mass_counts(speed):
    moved = []
    for mass in (0.05, 0.5, 1000):
        simulation, robot, cube = world(mass)
        robot.command([speed, 0])
        simulation.step(100)
        moved.append(abs(cube.pose2d[0, 0] - 1.25))
    assert moved[0] > 0.95 > moved[1] > 0.5
    assert moved[2] < 0.01


def test_a_weak_grip_loses_a_heavy_object():
    simulation, robot, cube = world(1000, grip_force=2)
    assert robot.read("held")[0, 0]
    robot.command([-0.5, 0])
    simulation.step(100)
    assert not robot.read("held")[0, 0]
    assert cube.pose2d[0, 0] == pytest.approx(1.25, abs=1e-3)


@pytest.mark.parametrize("between", [{"walls": [[[1.17, 0], [1.17, 4]]]}, {"panel": [1.17, 2, 0]}])
def test_nothing_is_gripped_through_a_wall_and_jaws_that_start_in_one_come_free(between):
    simulation, robot, _ = world(**between)
    assert not robot.read("held")[0, 0]
    robot.command([-0.5, 0])
    simulation.step(50)
    assert robot.pose2d[0, 0] < 0.6
    robot.command([0.5, 0])
    simulation.step(100)
    # Now the jaws' tips stop it.
    assert robot.pose2d[0, 0] == pytest.approx(1.17 - 0.3, abs=0.006)


def test_a_jaw_sweeps_an_object_aside():
    simulation, robot, cube = world(cube=(1.24, 2.25, 0))
    robot.command([0, 1])
    simulation.step(40)
    assert math.dist(cube.pose2d[0, :2], (1.24, 2.25)) > 0.05


def test_a_grip_goes_on_alike_after_a_snapshot(tmp_path):
    simulation, robot, _ = world()
    robot.command([0.5, 1])
    simulation.step(20)
    simulation.save(tmp_path / "held.snapshot")
    restored = Simulation.restore(tmp_path / "held.snapshot")
    for each in (simulation, restored):
        each.step(100)
    assert restored.digest() == simulation.digest()
    assert restored.groups["robot"].read("held")[0, 0]
