import math

import numpy as np
import pytest
import shapely

from sim_node import Simulation
from support.reference import cores, placed
from support.worlds import load


@pytest.mark.parametrize("seed", range(8))
def test_they_are_the_nearest_bodies_that_a_straight_line_reaches(seed):
    rng, wall = np.random.default_rng(seed), [[2, 1], [2.1, 1], [2.1, 4], [2, 4]]
    mount, fov = [0.03, -0.02, rng.uniform(-3, 3)], [math.tau, 2.5][seed % 2]
    sensor = {"type": "detections", "mount": mount, "fov": fov, "range_max": 3, "max_count": 6}
    world = {
        "map": {"x_margin": [0, 5], "y_margin": [0, 5], "obstacles": [wall]},
        "objects": {"crate": {"count": 8, "body": {"box": [0.7, 0.15]}}},
    }
    simulation = Simulation.load({**world, "groups": {"robot": {"count": 15, "sensors": {"seen": sensor}}}}, seed)
    poses, bodies = simulation.view.bodies.pose, cores(simulation)
    for own, rows in enumerate(simulation.groups["robot"].read("seen")):
        eye, yaw, expected = placed([mount[:2]], poses[own])[0], poses[own, 2] + mount[2], []
        for other, (x, y, heading) in enumerate(poses):
            line, seen = shapely.LineString([eye, (x, y)]), (complex(x, y) - complex(*eye)) * np.exp(-1j * yaw)
            others = [body for k, body in enumerate(bodies) if k not in (own, other)] + [(shapely.Polygon(wall), 0)]
            if (
                other != own
                and abs(seen) <= 3
                and abs(np.angle(seen)) <= fov / 2
                and all(line.distance(core) > radius for core, radius in others)
            ):
                expected.append(
                    [other % 15, other // 15, abs(seen), np.angle(seen), math.remainder(heading - yaw, math.tau)]
                )
        expected = [*sorted(expected, key=lambda row: row[2]), *[[-1, -1, 0, 0, 0]] * 6][:6]
        np.testing.assert_allclose(rows[:, 3:8], expected, atol=1e-9)


def test_noise_misses_groups_and_velocity():
    noisy = {"type": "detections", "noise": 0.05, "angle_noise": 0.02, "dropout": 0.3}
    sensors = {"noisy": noisy, "exact": {"type": "detections", "groups": ["robot"], "occlusion": False}}
    simulation, robots = load(
        poses=[[0, 2, 0], [2, 2, math.pi / 2]], sensors=sensors, top={"objects": {"post": {"poses": [[-1, 2, 0]]}}}
    )
    readings = np.array([(simulation.step(), robots.read("noisy")[0])[1] for _ in range(600)])
    found = readings[readings[..., 4] == 0]
    assert (len(found) / 600, found[:, 5].std(), found[:, 6].std()) == pytest.approx((0.7, 0.05, 0.02), rel=0.12)
    robots.command([0.4, 0], robots=[1])
    simulation.step()
    assert robots.read("exact.id")[0, :2].tolist() == [1, -1]
    assert robots.read("exact")[0, 0, 8:] == pytest.approx([0.15, 0, 0.4])
