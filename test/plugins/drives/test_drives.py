import math

import numpy as np
import pytest

from support.worlds import load

BOTH = pytest.mark.parametrize("physics", ["dynamic", "kinematic"])


@BOTH
@pytest.mark.parametrize("step", [0.02, 0.5])
def test_a_differential_drive_follows_the_exact_arc_from_the_first_step(physics, step):
    simulation, robots = load(top={"physics": physics, "step": step}, poses=[[3, 1, 0]])
    robots.command([[0.5, 0.5]])
    simulation.step(round(2 / step))
    arc = [math.sin(1), 1 - math.cos(1), 1]
    np.testing.assert_allclose(robots.pose2d, [np.add(arc, [3, 1, 0])], atol=1e-9)
    np.testing.assert_allclose(robots.read("odom"), [[*arc, 0.5, 0, 0.5]], atol=1e-9)
    assert simulation.metrics()["distance"] == pytest.approx(1.0)


@BOTH
def test_an_omnidirectional_drive_moves_sideways_and_no_faster_on_a_diagonal(physics):
    drive = {"type": "omnidirectional", "max_speed": 1}
    simulation, robots = load(top={"physics": physics}, poses=[[3, 1, math.pi / 2]], drive=drive)
    assert robots.command_fields == ("vx", "vy", "turn_rate")
    robots.command([3, 4, 0])
    simulation.step(50)
    np.testing.assert_allclose(robots.pose2d, [[2.2, 1.6, math.pi / 2]])


@BOTH
def test_an_ackermann_drive_turns_on_its_least_circle_and_not_on_the_spot(physics):
    drive = {"type": "ackermann", "wheelbase": 0.5, "max_steering": math.atan(0.5)}
    simulation, robots = load(top={"physics": physics}, poses=[[3, 1, 0]], drive=drive)
    robots.command([0, 1.0])
    simulation.step(10)
    np.testing.assert_array_equal(robots.pose2d, [[3, 1, 0]])
    robots.command([math.pi / 2, 1.0])
    simulation.step(50)
    np.testing.assert_allclose(robots.pose2d, [[4, 2, math.pi / 2]])


def test_speed_and_acceleration_are_limited():
    drive = {"max_speed": 0.5, "max_turn_rate": 1, "max_acceleration": 1, "max_turn_acceleration": 10}
    simulation, robots = load(poses=[[3, 2, 0]], drive=drive)
    robots.command([9, -9])
    simulation.step(3)
    np.testing.assert_allclose(robots.twist, [[0.06, 0, -0.6]], atol=1e-9)
    simulation.step(50)
    np.testing.assert_allclose(robots.twist, [[0.5, 0, -1]], atol=1e-9)


def test_odometry_starts_at_zero_and_does_not_jump_on_a_teleport():
    simulation, robots = load(poses=[[1, 1, 1.0]])
    assert not robots.read("odom").any()
    robots.command([0.5, 0])
    simulation.step(50)
    simulation.teleport("robot_0", [5, 3, -2])
    simulation.step(50)
    np.testing.assert_allclose(robots.read("odom")[0, :3], [1, 0, 0], atol=1e-9)


@pytest.mark.parametrize("step", [0.02, 0.2])
def test_drift_grows_with_distance_whatever_the_step_and_leaves_the_truth_alone(step):
    poses = [[1, 1 + row, 0] for row in range(400)]
    top = {"step": step, "map": {"x_margin": [0, 9], "y_margin": [0, 402]}}
    simulation, robots = load(top=top, poses=poses, drive={"drift": {"linear": 0.02, "angular": 0.01}})
    simulation.step(5)
    assert not robots.read("odom").any()
    robots.command([1, 0])
    simulation.step(round(4 / step))
    np.testing.assert_allclose(robots.read("odom")[:, [0, 2]].std(axis=0), [0.04, 0.02], rtol=0.15)
    np.testing.assert_allclose(robots.pose2d[:, 0], 5)
