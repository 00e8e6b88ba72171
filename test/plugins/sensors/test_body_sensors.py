import math

import numpy as np
import pytest

from sim_node.plugins.info import Rays
from sim_node.plugins.sensors.resampling import resample
from support.worlds import load


def test_a_ring_measures_from_its_rim_and_a_cone_takes_the_nearest():
    sensors = {
        "ring": {"type": "range", "count": 4, "ring_radius": 0.15, "range_max": 3},
        "cone": {"type": "range", "bearings": [-math.pi / 4], "fov": math.pi / 2, "range_max": 3},
    }
    _, robots = load(poses=[[0, 0, 0]], sensors=sensors)
    np.testing.assert_allclose(robots.read("ring"), [[np.inf, np.inf, 1.85, 0.85]], rtol=1e-6)
    np.testing.assert_allclose(robots.read("cone"), [[1.0]])


def test_the_imu_feels_a_circle_and_ignores_a_teleport():
    simulation, robots = load(poses=[[3, 1, 1.0]], sensors={"imu": {"type": "imu"}})
    robots.command([0.5, 2.0])
    simulation.step(25)
    np.testing.assert_allclose(robots.read("imu"), [[1.0, 2.0, 0.0, 1.0]], atol=1e-9)
    simulation.teleport("robot_0", [5, 3, -2])
    simulation.step()
    np.testing.assert_allclose(robots.read("imu"), [[1.04, 2.0, 0.0, 1.0]], atol=1e-9)


def test_the_imu_feels_acceleration_in_its_own_frame():
    imu = {"type": "imu", "mount": [0, 0, math.pi / 2], "rate": 10}
    simulation, robots = load(poses=[[0, 2, 0]], drive={"max_acceleration": 0.5}, sensors={"imu": imu})
    robots.command([1, 0])
    simulation.step(10)
    np.testing.assert_allclose(robots.read("imu")[0, 2:], [0, -0.5], atol=1e-9)


@pytest.mark.parametrize("physics", ["dynamic", "kinematic"])
def test_the_bumper_says_which_side_touches_and_clears_afterwards(physics):
    bumper = {"type": "bumper", "zones": 2, "fov": math.pi}
    poses = [[7.5, 1, -0.6], [7.5, 3, 0.6], [-1.5, 2, 0]]
    simulation, robots = load(top={"physics": physics}, poses=poses, sensors={"bumper": bumper})
    robots.command([[0.5, 0], [0.5, 0], [-0.5, 0]])
    simulation.step(45)
    assert robots.read("bumper").tolist() == [[False, True], [True, False], [False, False]]
    assert robots.touching.all()
    robots.command([-0.5, 0], robots=[0, 1])
    simulation.step(10)
    assert not robots.read("bumper").any()


def test_encoders_follow_the_wheels():
    drive = {"track": 0.2, "wheel_radius": 0.05}
    simulation, robots = load(poses=[[3, 1, 0]], drive=drive, sensors={"joints": {"type": "encoders"}})
    robots.command([0.5, 1.0])
    simulation.step(100)
    np.testing.assert_allclose(robots.read("joints"), [[[16, 24], [8, 12]]])


def test_the_battery_drains_with_driving_and_charges_in_its_zone():
    battery = {"type": "battery", "capacity": 0.01, "charge": 0.5, "charger": "dock"}
    top = {"zones": {"dock": {"circle": [0, 0, 0.5]}}}
    simulation, robots = load(top=top, poses=[[0, 0, 0], [0, 2, 0], [0, 4, 0]], sensors={"battery": battery})
    robots.command([[0, 0], [0, 0], [1, 0]])
    simulation.step(180)
    np.testing.assert_allclose(robots.read("battery")[:, 0], [0.7, 0.45, 0.25])


def test_resampling_turns_thins_and_cleans_a_real_scan():
    angles = math.pi - np.radians(np.arange(720) / 2)
    ranges = np.full(720, 3.0, np.float32)
    ranges[181], ranges[270:451], ranges[540] = 0.7, [0, np.nan, np.inf] * 60 + [0], 0.05
    fitted = resample(ranges, angles, 0.1, 10, Rays(8, beams=4, increment=math.tau / 4))
    np.testing.assert_allclose(fitted, [np.inf, 0.7, 3.0, -np.inf])


def test_resampling_leaves_what_a_narrow_lidar_cannot_see_as_misses():
    fitted = resample(
        np.ones(3, np.float32), np.radians([-30, 0, 30]), 0, 10, Rays(8, beams=36, increment=math.tau / 36)
    )
    assert np.flatnonzero(np.isfinite(fitted)).tolist() == [0, 1, 2, 3, 4, 32, 33, 34, 35]
