import math

import cv2
import numpy as np
import pytest
import shapely

from sim_node import Simulation
from support.reference import cast, cell_edges, cores, placed, ring_edges
from support.worlds import LIDAR, load

TRIANGLE = [[0.3, 0], [-0.15, 0.2], [-0.1, -0.15]]


def expected_scan(simulation, walls, row, mount, angles, reach):
    others = [body for index, body in enumerate(cores(simulation)) if index != row]
    discs = [(core.x, core.y, radius) for core, radius in others if radius]
    edges = [ring_edges(shapely.get_coordinates(core)[:-1]) for core, radius in others if not radius]
    pose = simulation.engine.world.bodies.pose[row]
    origin, segments = placed([mount[:2]], pose)[0], np.concatenate([walls, *edges])
    ranges = np.array([cast(origin, pose[2] + mount[2] + angle, segments, discs) for angle in angles])
    return np.where(ranges <= reach, ranges, np.inf)


def crowded(world_map, lidar):
    return {
        "map": world_map,
        "groups": {"robot": {"count": 5, "body": {"radius": 0.12}, "sensors": {"scan": {"type": "lidar", **lidar}}}},
        "objects": {
            "wedge": {"count": 3, "body": {"polygon": TRIANGLE}},
            "pea": {"count": 80, "body": {"radius": 0.02}},
        },
    }


@pytest.mark.parametrize("seed", range(12))
def test_equals_brute_force_on_a_speckled_turned_offset_image(seed, tmp_path):
    rng = np.random.default_rng(seed)
    solid = rng.random((53, 87)) < 0.03
    solid[20:23, 10:50] = True
    cv2.imwrite(str(tmp_path / "m.png"), np.where(solid, 0, 255).astype(np.uint8)[::-1])
    origin, beams = [-3.3, 7.1, rng.uniform(-3, 3)], int(rng.choice([1, 2, 7, 90, 361]))
    fov, start = [math.tau, math.tau, 1.0, 4.7][seed % 4], rng.uniform(-4, 4)
    mount, reach = [*rng.uniform(-0.08, 0.08, 2), rng.uniform(-3, 3)], rng.uniform(1, 9)
    lidar = {"beams": beams, "fov": fov, "start_angle": start, "mount": mount, "range_max": reach}
    simulation = Simulation.load(
        crowded({"file": str(tmp_path / "m.png"), "resolution": 0.1, "origin": origin}, lidar), seed
    )

    angles = start + np.linspace(0, fov, beams, endpoint=fov < math.tau)
    for row, scan in enumerate(simulation.groups["robot"].read("scan")):
        expected = expected_scan(simulation, cell_edges(solid, 0.1, origin), row, mount, angles, reach)
        np.testing.assert_allclose(scan, expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_equals_brute_force_among_concave_crossed_and_thin_polygons(seed):
    obstacles = [
        [[0, 0], [0, 0], [3, 0], [3, 1], [1, 1], [1, 3], [0, 3], [0, 0]],
        [[5, 0], [7, 2], [7, 0], [5, 2]],
        [[4, 3], [9, 4.5]],
        [[-3, 3.5], [-1, 3.5], [-1, 7], [-3, 7]],
    ]
    world_map = {"x_margin": [-2, 10], "y_margin": [-1.5, 5], "obstacles": obstacles}
    simulation = Simulation.load(crowded(world_map, {"beams": 360, "range_max": 7}), seed)
    walls = np.concatenate([*map(ring_edges, obstacles), ring_edges([(-2, -1.5), (10, -1.5), (10, 5), (-2, 5)])])
    for row, scan in enumerate(simulation.groups["robot"].read("scan")):
        expected = expected_scan(simulation, walls, row, [0, 0, 0], np.radians(np.arange(360)), 7)
        np.testing.assert_allclose(scan, expected, rtol=1e-6)


@pytest.mark.parametrize("yaw", np.arange(-4, 5) * math.pi / 4)
def test_no_beam_slips_through_a_corner_or_between_diagonal_cells(yaw, tmp_path):
    rows, columns = np.indices((21, 21)) - 10
    diamond = np.abs(rows) + np.abs(columns) == 7
    cv2.imwrite(str(tmp_path / "m.png"), np.where(diamond, 0, 255).astype(np.uint8))
    world_map = {"file": str(tmp_path / "m.png"), "resolution": 0.1}
    # From a cell's corner, many beams run exactly along edges and through other corners.
    _, robots = load(top={"map": world_map}, poses=[[1.0, 1.0, yaw]], sensors={"scan": {**LIDAR, "beams": 720}})
    expected = [cast(np.ones(2), yaw + angle, cell_edges(diamond, 0.1)) for angle in np.radians(np.arange(720) / 2)]
    np.testing.assert_allclose(robots.read("scan")[0], expected, rtol=1e-6)


def test_a_robot_dead_ahead_shows_on_both_sides_of_the_seam():
    _, robots = load(poses=[[0, 2, 0], [1, 2, 0]], body={"radius": 0.2}, sensors={"scan": LIDAR})
    scan = robots.read("scan")[0]
    assert scan[0] == pytest.approx(0.8)
    assert np.flatnonzero(scan < 1).tolist() == [*range(12), *range(349, 360)]


def test_special_values():
    lidar = {"type": "lidar", "beams": 4, "range_min": 1.5, "range_max": 5}
    quirky = {**lidar, "miss": 0, "too_near": "nan"}
    _, robots = load(poses=[[0, 0, 0]], sensors={"plain": lidar, "quirky": quirky})
    np.testing.assert_array_equal(robots.read("plain"), [[np.inf, 5, 2, -np.inf]])
    np.testing.assert_array_equal(robots.read("quirky"), [[0, 5, 2, np.nan]])


def test_a_sensor_on_a_boom_does_not_see_through_the_wall_that_it_pokes_into():
    _, robots = load(poses=[[7.8, 2, 0], [7, 4, 0]], sensors={"scan": {**LIDAR, "beams": 2, "mount": [0.5, 0, 0]}})
    np.testing.assert_allclose(robots.read("scan"), [[0, 0], [0.5, 9.5]])


def test_readings_change_at_the_rate_and_hold_between():
    simulation, robots = load(poses=[[0, 2, 0]], sensors={"scan": {**LIDAR, "rate": 15}})
    robots.command([1, 0])
    readings = {float(robots.read("scan")[0, 0]) for _ in range(100) if simulation.step() is None}
    assert len(readings) == 1 + 30


def test_noise_and_dropout_have_the_size_asked_for():
    lidar = {**LIDAR, "beams": 20_000}
    sensors = {"true": lidar, "noisy": {**lidar, "noise": 0.05, "dropout": 0.1}}
    simulation, robots = load(poses=[[0, 2, 0]], sensors=sensors)
    error = robots.read("noisy") - robots.read("true")
    assert np.isinf(error).mean() == pytest.approx(0.1, abs=0.01)
    assert error[np.isfinite(error)].std() == pytest.approx(0.05, rel=0.03)
    earlier = robots.read("noisy")
    simulation.step(5)
    assert (robots.read("noisy") != earlier).mean() > 0.9
