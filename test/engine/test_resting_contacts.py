"""Seeded properties of contacts that last, over shapes, angles, speeds and masses."""

import math

import numpy as np
import pytest

from sim_node import InputError
from support.reference import deepest_overlaps
from support.worlds import ROOM, load

SEEDS = range(25)


def random_body(rng, kinds=("disc", "box", "polygon")):
    kind, size, mass = rng.choice(kinds), rng.uniform(0.08, 0.3), float(10 ** rng.uniform(-1, 2))
    if kind == "disc":
        return {"radius": size, "mass": mass}
    if kind == "box":
        return {"box": (size * rng.uniform(1, 2, 2)).tolist(), "mass": mass}
    angles = (np.arange(count := rng.integers(3, 8)) + rng.uniform(-0.2, 0.2, count)) * math.tau / count
    return {"polygon": (size * np.column_stack([np.cos(angles), np.sin(angles)])).tolist(), "mass": mass}


def reversals(simulation):
    """How often in 100 steps a body's x, y or yaw turns back by more than 0.1 mm or mrad. Sliding on is none."""
    poses = []
    for _ in range(100):
        simulation.step()
        poses.append(simulation.view.bodies.pose.ravel().copy())
    moves = np.diff(np.unwrap(poses, axis=0), axis=0).T
    return max(np.count_nonzero(np.diff(np.sign(each[np.abs(each) > 1e-4]))) for each in moves)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("obstacle", ["wall", "static", "loose"])
def test_a_robot_that_presses_on_something_does_not_vibrate(seed, obstacle):
    rng = np.random.default_rng(seed)
    panel = {"poses": [[7.9, 2, 0]], "body": {"box": [0.2, 5], "static": obstacle == "static"}}
    top = {} if obstacle == "wall" else {"objects": {"panel": panel}}
    simulation, robot = load(top=top, poses=[[7.3, 2, rng.uniform(-0.3, 0.3)]], body=random_body(rng))
    robot.command([rng.uniform(0.2, 2), 0])
    simulation.step(400)
    assert simulation.metrics()["collisions"]
    assert reversals(simulation) <= 3


@pytest.mark.parametrize("seed", SEEDS)
def test_a_robot_rests_in_a_corner_of_any_angle_and_backs_out(seed):
    rng = np.random.default_rng(seed)
    half = math.radians(rng.choice([3, 8, 20, 45, 60, 75]))
    length = 7 if half < 0.2 else 2.9
    x, y = 7 - length * math.cos(half), length * math.sin(half)
    funnel = [[[x, 2 + side * y], [7, 2]] for side in (-1, 1)]
    start = [0.4 if half < 0.2 else 5.9, 2 + rng.uniform(-0.02, 0.02), rng.uniform(-0.02, 0.02)]
    simulation, robot = load(
        top={"map": {**ROOM, "obstacles": funnel}},
        poses=[start],
        body=random_body(rng),
        drive={"type": "omnidirectional"},
    )
    robot.command([rng.uniform(1, 2), 0, 0])
    simulation.step(500)
    assert reversals(simulation) <= 3
    stuck = robot.pose2d[0]
    # The walls may have turned it, so it leaves the way that it came.
    robot.command([-0.5 * math.cos(stuck[2]), 0.5 * math.sin(stuck[2]), 0])
    simulation.step(100)
    assert stuck[0] - robot.pose2d[0, 0] > 0.5


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("static", [False, True])
def test_a_robot_backs_out_of_a_gap_that_is_just_too_narrow(seed, static):
    rng = np.random.default_rng(seed)
    radius = rng.uniform(0.05, 0.3)
    half = radius - 10 ** rng.uniform(-4.5, -2)
    posts = {"poses": [[3.5, 2 + side * (half + 0.5), 0] for side in (-1, 1)], "body": {"box": [1, 1], "static": True}}
    walls = [[[3, 2 + side * half], [4, 2 + side * half], [4, 2 + 2 * side], [3, 2 + 2 * side]] for side in (-1, 1)]
    top = {"objects": {"post": posts}} if static else {"map": {**ROOM, "obstacles": walls}}
    simulation, robot = load(top=top, poses=[[2.5, 2, 0]], body={"radius": radius, "mass": 10 ** rng.uniform(-1, 2)})
    robot.command([rng.uniform(0.3, 2), 0])
    simulation.step(200)
    stuck = robot.pose2d[0, 0]
    robot.command([-0.5, 0])
    simulation.step(50)
    assert stuck - robot.pose2d[0, 0] > 0.3


@pytest.mark.parametrize("seed", range(4))
def test_a_crush_keeps_overlaps_small_and_shoots_nobody_out(seed):
    rng = np.random.default_rng(seed)
    speed, body = rng.uniform(0.5, 2), {"box": [0.25, 0.2]} if seed % 2 else {"radius": 0.14}
    posts = {"poses": [[5, 0.4, 0], [5, 3.6, 0]], "body": {"box": [0.05, 2.8], "static": True}}
    top = {"objects": {"post": posts}, "zones": {"hall": {"box": [1, -1, 4.8, 5]}}}
    drive = {"type": "omnidirectional", "max_speed": speed}
    simulation, robots = load(top=top, seed=seed, count=80, zone="hall", drive=drive, body={**body, "mass": 5.0**seed})
    for step in range(300):
        pose = robots.pose2d
        bearing = np.arctan2(2 - pose[:, 1], np.where(pose[:, 0] < 5.2, 5.4, 7.5) - pose[:, 0]) - pose[:, 2]
        robots.command(speed * np.column_stack([np.cos(bearing), np.sin(bearing), 0 * bearing]))
        simulation.step()
        assert np.hypot(*robots.twist[:, :2].T).max() < 1.5 * speed + 0.5
        if step % 20 == 0:
            assert deepest_overlaps(simulation, skin=0.01) == (0, 0)
    assert (robots.pose2d[:, 0] > 5).any()


@pytest.mark.parametrize("physics", ["kinematic", "dynamic"])
def test_each_robot_that_is_met_is_one_collision_for_both(physics):
    poses = [[3, 2, 0], [2, 2, 0], [5, 2, math.pi], [3, 4.5, -math.pi / 2]]
    simulation, robots = load(top={"physics": physics}, poses=poses, observers=[{"type": "social"}])
    robots.command([[0, 0], [0.5, 0], [0.5, 0], [0.5, 0]])
    for index in (1, 2, 3):
        # Each stops on arriving, so that it pushes nobody away.
        while not simulation.view.bodies.contact[index, 0]:
            simulation.step()
        robots.command([0, 0], [index])
        if physics == "dynamic":
            break
    simulation.step(10)
    met = 6 if physics == "kinematic" else 2
    assert simulation.metrics()["collisions"] == simulation.metrics()["collisions_robot"] == met


@pytest.mark.parametrize("thing", [{"box": [2, 0.01]}, {"radius": 0.001, "solid": False}])
def test_a_thin_static_body_adds_no_substeps_and_is_not_passed(thing):
    top = {"objects": {"thin": {"poses": [[4, 2, math.pi / 2]], "body": {**thing, "static": True}}}}
    simulation, robot = load(top=top, poses=[[2, 2, 0]])
    substeps = []
    simulation.engine.world.physics.pushers.append(substeps.append)
    robot.command([2, 0])
    simulation.step(100)
    assert len(substeps) == 100
    assert (robot.pose2d[0, 0] < 4) == thing.get("solid", True)


def test_a_static_object_is_not_teleported_off_the_map_or_onto_a_robot():
    top = {"objects": {"post": {"poses": [[4, 2, 0]], "body": {"radius": 0.2, "static": True}}}}
    simulation, _ = load(top=top, poses=[[0, 0, 0]])
    for pose, problem in ([50, 2, 0], "off the map"), ([0.1, 0, 0], "overlaps robot_0"):
        with pytest.raises(InputError, match=problem):
            simulation.teleport("post_0", pose)
        with pytest.raises(InputError, match=problem):
            simulation.spawn("post", pose)
    assert simulation.objects["post"].pose2d.tolist() == [[4, 2, 0]]
    simulation.teleport("post_0", [8, 2, 0])  # half in the wall
    assert simulation.objects["post"].pose2d[0, 0] == 8


@pytest.mark.parametrize("share", [1.0, 0.447])
def test_walls_have_a_restitution_of_their_own(share):
    ball = {"poses": [[7, 2, 0]], "body": {"radius": 0.1, "restitution": 0.8, "floor_friction": 0, "damping": 0}}
    simulation, _ = load(top={"map": {**ROOM, "wall_restitution": share}, "objects": {"ball": ball}}, count=0)
    simulation.throw("ball_0", [1, 0, 0])
    simulation.step(80)
    assert simulation.objects["ball"].twist[0, 0] == pytest.approx(-0.8 * share, rel=0.02)


@pytest.mark.parametrize(("friction", "slides"), [(1.0, False), (0.1, True)])
def test_walls_have_a_friction_of_their_own(friction, slides):
    body, drive = {"box": [0.3, 0.6], "friction": 1.0}, {"type": "omnidirectional"}
    simulation, robot = load(
        top={"map": {**ROOM, "wall_friction": friction}}, poses=[[7.85, 1, 0]], body=body, drive=drive
    )
    robot.command([0.5, 0.2, 0])
    simulation.step(200)
    assert (robot.pose2d[0, 1] > 1.2) == slides
