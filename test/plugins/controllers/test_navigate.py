import math

import numpy as np
import pytest

from sim_node import InputError, Simulation
from support.worlds import load

NAVIGATE = {"controller": {"type": "navigate"}}
SEEDS = range(10)


def run(world, seed, seconds):
    """The share of the robots that arrive within that time, and the collisions."""
    simulation = Simulation.load(world, seed, threads=1)
    while (
        not (done := np.concatenate([each.read("goal.done") for each in simulation.groups.values()])).all()
        and simulation.time < seconds
    ):
        simulation.step(100)
    return done.mean(), simulation.metrics()["collisions"]


def circle(count, seed, **group):
    angles = np.arange(count) * math.tau / count
    places = 5 * np.column_stack([np.cos(angles), np.sin(angles)])
    # Seed 0 is perfectly symmetrical, which is the hardest.
    starts = places + np.random.default_rng(seed).normal(0, 0.02, (count, 2)) * (seed > 0)
    robots = {"poses": np.column_stack([starts, angles + math.pi]), "goals": -places, **NAVIGATE, **group}
    return {"map": {"x_margin": [-7, 7], "y_margin": [-7, 7]}, "groups": {"robot": robots}}


def door(width, **group):
    walls = [[[-0.1, side * width / 2], [0.1, side * width / 2], [0.1, side * 3], [-0.1, side * 3]] for side in (1, -1)]
    zones = {"west": {"box": [-4.5, -2.5, -1.5, 2.5]}, "east": {"box": [1.5, -2.5, 4.5, 2.5]}}
    goals = np.column_stack([3 + np.arange(10) % 2, np.linspace(-2.5, 2.5, 10)])
    groups = {
        zone: {"zone": zone, "goals": side * goals, **NAVIGATE, **group} for zone, side in (("west", 1), ("east", -1))
    }
    return {"map": {"x_margin": [-5, 5], "y_margin": [-3, 3], "obstacles": walls}, "zones": zones, "groups": groups}


@pytest.mark.parametrize("seed", SEEDS)
def test_fifty_robots_swap_sides_of_a_circle(seed):
    assert run(circle(50, seed), seed, 90) == (1, 0)


def test_a_robot_that_is_wedged_between_two_parked_ones_gets_out():
    parked = [[4.96, -0.723, -1.16], [4.88, -0.032, 1.42]]
    robots = {
        "poses": [*parked, [4.908, -0.378, 0.9]],
        "goals": [[4.96, -0.63], [5, 0], [4.96, 0.63]],
        "body": {"radius": 0.15},
        "controller": {"type": "navigate", "speed": 1},
    }
    assert run({"map": circle(2, 0)["map"], "step": 0.1, "groups": {"robot": robots}}, 0, 60) == (1, 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_twenty_robots_pass_both_ways_through_one_door(seed):
    assert run(door(0.9), seed, 120) == (1, 0)


@pytest.mark.parametrize(
    "world",
    [
        door(0.5),
        door(0.9, drive={"type": "omnidirectional"}),
        door(0.9, drive={"max_acceleration": 1, "max_turn_acceleration": 5, "max_turn_rate": 2}),
        door(1.2, drive={"type": "ackermann"}),
        circle(8, 0, profile="racer"),
        {**door(0.9), "physics": "kinematic"},
    ],
    ids=["one at a time", "omnidirectional", "sluggish", "cars", "racers", "kinematic"],
)
def test_so_do_other_drives_and_a_door_for_one(world):
    assert run(world, 0, 600) == (1, 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_hundred_robots_reach_the_goals_of_a_movingai_file(samples, seed):
    name = samples / "worlds/movingai/random-32-32-10"
    robots = {"count": 100, "body": {"radius": 0.2}, "goals": f"{name}-random-1.scen", **NAVIGATE}
    success, collisions = run({"map": f"{name}.map", "groups": {"robot": robots}}, seed, 150)
    assert success >= 0.98 and collisions == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_a_hundred_robots_reach_their_goals_in_the_warehouse(seed):
    apart = Simulation.load(
        {"map": "warehouse", "groups": {"robot": {"count": 100, "body": {"radius": 0.3}}}}, seed + 99
    )
    robots = {"goals": apart.groups["robot"].pose2d[:, :2], "body": {"radius": 0.2}, **NAVIGATE}
    success, collisions = run({"map": "warehouse", "groups": {"robot": robots}}, seed, 150)
    assert success >= 0.98 and collisions == 0


def test_it_plans_round_a_static_object_and_steers_round_a_loose_one_and_a_robot_that_stands():
    objects = {
        "shelf": {"poses": [[2, 1.2, 0]], "body": {"box": [0.3, 4.4], "static": True}},
        "crate": {"poses": [[4, 2.7, 0]]},
    }
    groups = {"robot": {"poses": [[0, 0, 0]], "goals": [[7, 0, 2]], **NAVIGATE}, "idle": {"poses": [[6, 0.9, 0]]}}
    simulation = Simulation.load(
        {"map": {"x_margin": [-2, 8], "y_margin": [-1, 5]}, "groups": groups, "objects": objects}
    )
    simulation.step(1200)
    assert simulation.groups["robot"].pose2d[0] == pytest.approx([7, 0, 2], abs=0.2)
    assert (simulation.metrics()["success"], simulation.metrics()["collisions"]) == (1, 0)


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"drive": {"type": "thrusters", "thrusters": {"a": [0, 0, 0]}}}, "needs a differential"),
        ({"sensors": {"pose": {"type": "imu"}}}, "Rename yours"),
    ],
)
def test_what_it_cannot_drive_is_refused(group, message):
    with pytest.raises(InputError, match=message):
        load(**NAVIGATE, **group)
