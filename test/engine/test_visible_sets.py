"""Ranges must not depend on whether a cell's visible set has been made yet."""

import math

import cv2
import numpy as np
import pytest

from sim_node import Simulation
from sim_node.engine.kernels.rays.visible_sets import VISITS, find_following, new_visible_sets
from support.reference import cast

ROBOTS = 400


def caves(seed, folder):
    rng = np.random.default_rng(seed)
    noise = cv2.GaussianBlur(rng.random((150, 190)), (0, 0), rng.uniform(1.5, 5))
    solid = (noise > np.quantile(noise, 0.8)) | (rng.random(noise.shape) < 0.002)
    solid[40, 20:120] = solid[np.arange(60, 140), np.arange(60, 140)] = True
    cv2.imwrite(str(folder / "m.png"), np.where(solid, 0, 255).astype(np.uint8))
    return {"file": str(folder / "m.png"), "resolution": 0.05, "origin": [-3.3, 7.1, rng.uniform(-3, 3) * (seed % 2)]}


def shards(seed, _):
    rng = np.random.default_rng(seed)
    pieces = [rng.uniform(0, 12, 2) + rng.normal(0, 0.5, (rng.integers(2, 6), 2)) for _ in range(50)]
    return {"x_margin": [0, 12], "y_margin": [0, 12], "obstacles": [each.tolist() for each in pieces]}


def world(world_map, seed):
    fov = [math.tau, 4.7][seed % 2]
    lidar = {"type": "lidar", "beams": 720, "fov": fov, "range_max": [8, 2.5, 30][seed % 3], "mount": [0.003, 0, 0]}
    group = {"count": ROBOTS, "body": {"radius": 0.004}, "sensors": {"scan": lidar}}
    return Simulation.load({"map": world_map, "physics": "kinematic", "groups": {"robot": group}}, seed, threads=1)


def scans(simulation, sets):
    """Cast anew, with these sets."""
    sensor = simulation.engine.runtimes["robot"].sensors["scan"]
    simulation.view.map.ray_cache._own.sets[sensor.params.range_max] = sets
    sensor.sample()
    return sensor.read().copy()


def fresh_sets(simulation, **options):
    walls = simulation.view.map.walls
    return new_visible_sets(walls, find_following(walls.segments), **options)


@pytest.mark.parametrize("make", [caves, shards])
@pytest.mark.parametrize("seed", range(6))
def test_sets_give_the_ranges_of_the_tree_and_leave_hidden_walls_out(make, seed, tmp_path):
    simulation = world(make(seed, tmp_path), seed)
    never, always = fresh_sets(simulation, capacity=0), fresh_sets(simulation)
    always.start[:] = -VISITS
    assert np.array_equal(scans(simulation, never), scans(simulation, always))
    sizes = always.listed[always.start[always.start > 0]]
    assert not (never.start > 0).any() and len(sizes) > 20
    assert sizes.mean() < 0.5 * len(simulation.view.map.walls.segments)


def test_a_full_memory_is_emptied_and_ranges_stay_those_of_brute_force(tmp_path):
    simulation = world(caves(0, tmp_path), 0)
    small, pose = fresh_sets(simulation, capacity=5000), simulation.groups["robot"].pose2d
    first = scans(simulation, small)
    for _ in range(2 * VISITS):
        small.start[small.start <= 0] = -VISITS
        assert np.array_equal(scans(simulation, small), first) and small.listed[0] <= 5000
    (x, y, yaw), discs = pose[0], [(*each[:2], 0.004) for each in pose[1:]]
    origin, segments = (
        np.array([x + 0.003 * math.cos(yaw), y + 0.003 * math.sin(yaw)]),
        simulation.view.map.walls.segments,
    )
    expected = np.array([cast(origin, yaw + k * math.tau / 720, segments, discs) for k in range(0, 720, 9)])
    np.testing.assert_allclose(first[0, ::9], np.where(expected <= 8, expected, np.inf), rtol=1e-6)
