import math

import cv2
import numpy as np
import pytest

from sim_node import Simulation
from support.reference import deepest_overlaps
from support.worlds import load

BOTH = pytest.mark.parametrize("physics", ["dynamic", "kinematic"])
FAST = {"max_speed": 10}


@pytest.mark.parametrize(("physics", "body"), [("kinematic", {}), ("dynamic", {}), ("dynamic", {"box": [0.4, 0.2]})])
def test_nothing_passes_a_one_cell_wall_at_ten_metres_a_second(physics, body, tmp_path):
    image = np.full((400, 160), 255, np.uint8)
    image[:, 80] = 0
    cv2.imwrite(str(tmp_path / "wall.png"), image)
    poses = [[1 + 0.13 * k, 2 + k, 0.1 * (k - 7)] for k in range(15)]
    top = {"physics": physics, "step": 0.1, "map": str(tmp_path / "wall.png")}
    simulation, robots = load(top=top, poses=poses, body=body, drive=FAST)
    robots.command([10, 0])
    for _ in range(15):
        simulation.step()
        assert (robots.pose2d[:, 0] < 4).all()
        assert deepest_overlaps(simulation)[0] == 0
    assert simulation.metrics()["collisions"] >= 15


@BOTH
@pytest.mark.parametrize("distance", np.linspace(0.4, 3, 7))
def test_robots_that_meet_head_on_at_ten_metres_a_second_stop_touching(physics, distance):
    poses = [[1, 2, 0], [1 + distance, 2, math.pi]]
    simulation, robots = load(top={"physics": physics, "step": 0.1}, poses=poses, drive=FAST)
    robots.command([10, 0])
    simulation.step(2)
    np.testing.assert_allclose(robots.pose2d[:, 0], 1 + distance / 2 + np.array([-0.15, 0.15]), atol=1e-3)


@BOTH
def test_a_robot_pressed_on_a_wall_stays_outside_and_can_turn_and_leave(physics):
    simulation, robots = load(top={"physics": physics}, poses=[[7, 2, 0]])
    robots.command([2, 0])
    simulation.step(500)
    np.testing.assert_allclose(robots.pose2d, [[7.85, 2, 0]], atol=2e-4)
    np.testing.assert_allclose(robots.twist, 0, atol=1e-6)
    assert simulation.metrics()["collisions"] == 1
    robots.command([0, 1])
    simulation.step(25)
    assert robots.pose2d[0, 2] == pytest.approx(0.5, abs=0.02)
    robots.command([-0.5, 0])
    simulation.step(50)
    assert robots.pose2d[0, 0] == pytest.approx(7.85 - 0.5 * math.cos(0.5), abs=0.02)


def test_a_kinematic_disc_slides_along_a_wall_that_it_only_touches():
    simulation, robots = load(top={"physics": "kinematic"}, poses=[[7.85, 0, math.pi / 2]])
    robots.command([1, 0])
    simulation.step(100)
    assert robots.pose2d[0, 1] == pytest.approx(2)


@BOTH
@pytest.mark.parametrize("seed", range(3))
def test_a_scrum_never_enters_a_wall_or_collapses(physics, seed):
    objects = {"post": {"count": 3, "body": {"box": [0.6, 0.3], "static": True}}}
    if physics == "dynamic":
        objects["crate"] = {"count": 6, "body": {"box": [0.4, 0.25]}}
    world_map = {"x_margin": [0, 5], "y_margin": [0, 4], "obstacles": [[[2, 0], [2.05, 2.5], [2.1, 0]]]}
    top = {"physics": physics, "step": 0.1, "map": world_map, "objects": objects}
    simulation, robots = load(top=top, seed=seed, count=45, drive={"type": "omnidirectional", "max_speed": 4})
    rng = np.random.default_rng(seed)
    for _ in range(40):
        robots.command(rng.uniform(-4, 4, (45, 3)))
        simulation.step(2)
        assert deepest_overlaps(simulation)[0] == 0
        assert deepest_overlaps(simulation, 1e-6 if physics == "kinematic" else 0.015)[1] == 0
    assert simulation.metrics()["collisions"] > 200


def test_kinematic_results_do_not_depend_on_the_order_of_the_robots():
    top = {"physics": "kinematic", "step": 0.1, "map": {"x_margin": [0, 4], "y_margin": [0, 4]}}
    first, robots = load(top=top, count=60)
    rng = np.random.default_rng(0)
    order = rng.permutation(60)
    second, shuffled = load(top=top, poses=robots.pose2d[order])
    for _ in range(60):
        commands = rng.uniform(-2, 2, (60, 2))
        robots.command(commands)
        shuffled.command(commands[order])
        first.step()
        second.step()
    assert first.metrics()["collisions"] > 200
    np.testing.assert_array_equal(shuffled.pose2d, robots.pose2d[order])


def test_a_kinematic_column_moves_together_and_stops_together():
    poses = [[7 - 0.3 * k, 2, 0] for k in range(8)]
    simulation, robots = load(top={"physics": "kinematic"}, poses=poses)
    robots.command([1, 0])
    simulation.step(25)
    np.testing.assert_allclose(robots.pose2d[:, 0], 7.5 - 0.3 * np.arange(8))
    simulation.step(50)
    np.testing.assert_allclose(robots.pose2d[:, 0], 7.85 - 0.3 * np.arange(8))


def push(crate):
    top = {"objects": {"crate": {"poses": [[1, 2, 0]], "body": {"box": [0.5, 0.5], **crate}}}}
    simulation, robots = load(top=top, poses=[[0.5, 2, 0]], body={"mass": 5})
    robots.command([0.5, 0])
    simulation.step(200)
    return simulation


def test_a_light_crate_is_pushed_and_stops_when_left_and_a_heavy_one_holds():
    light = push({"mass": 1})
    pushed_to = light.objects["crate"].pose2d[0, 0]
    assert pushed_to == pytest.approx(2.9, abs=0.1)
    light.groups["robot"].release()
    light.step(50)
    assert light.objects["crate"].pose2d[0, 0] - pushed_to == pytest.approx(0.5**2 / (2 * 0.3 * 9.81), abs=0.015)
    assert not light.objects["crate"].twist.any()
    assert push({"mass": 50}).objects["crate"].pose2d[0, 0] < 1.01
    assert push({"mass": 50, "floor_friction": 0.01}).objects["crate"].pose2d[0, 0] > 2
    assert push({"mass": 1, "static": True}).objects["crate"].pose2d[0, 0] == 1


def test_the_heavier_robot_wins_a_pushing_match():
    groups = {
        "heavy": {"poses": [[2, 2, 0]], "body": {"box": [0.3, 0.3], "mass": 4}},
        "light": {"poses": [[2.5, 2, math.pi]], "body": {"box": [0.3, 0.3], "mass": 1}},
    }
    simulation = Simulation.load({"map": {"x_margin": [0, 9], "y_margin": [0, 4]}, "groups": groups})
    for robots in simulation.groups.values():
        robots.command([0.5, 0])
    simulation.step(200)
    assert simulation.groups["light"].pose2d[0, 0] > 3.5


def test_friction_decides_how_far_a_robot_slides_along_a_wall():
    def slid(friction):
        simulation, robots = load(poses=[[7.8, 0, 0.5]], body={"friction": friction})
        robots.command([0.5, 0])
        simulation.step(100)
        return robots.pose2d[0, 1]

    assert slid(0) == pytest.approx(math.sin(0.5), abs=0.05)
    assert slid(2) < slid(0) / 2


@pytest.mark.parametrize(("mass", "speed"), [(8, 0.5), (50, 2.0)])
def test_a_heavy_robot_does_not_crush_a_light_box_against_a_wall(mass, speed):
    top = {"objects": {"box": {"poses": [[7, 2, 0]], "body": {"box": [0.1, 0.5], "mass": 0.2}}}}
    simulation, robots = load(top=top, poses=[[6, 2, 0]], body={"radius": 0.2, "mass": mass})
    robots.command([speed, 0])
    for _ in range(400):
        simulation.step()
        assert robots.pose2d[0, 0] < 7.7 + 0.005
        assert np.hypot(*simulation.objects["box"].twist[0, :2]) < 2.1 * speed
