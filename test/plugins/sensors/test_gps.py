import math

import numpy as np
import pytest

from support.worlds import load

# Metres in a degree of latitude and of longitude at 45 degrees, on WGS 84.
NORTH, EAST = 111_131.78, 78_846.84


def test_a_fix_is_the_antennas_place_from_the_datum():
    gps = {"type": "gps", "datum": [45, 179.99999, 0], "datum_yaw": math.pi / 2, "mount": [0.1, 0, 0], "height": 0.4}
    _, robot = load(
        poses=[[5, -0.6, -math.pi / 2]], sensors={"gps": gps}, top={"map": {"x_margin": [0, 9], "y_margin": [-2, 2]}}
    )
    latitude, longitude, altitude = robot.read("gps")[0]
    assert ((latitude - 45) * NORTH, ((longitude + 360) - 179.99999) % 360 * EAST, altitude) == pytest.approx(
        (5, 0.7, 0.4), abs=1e-4
    )


def test_noise_is_new_each_time_and_drift_wanders():
    sensors = {"noisy": {"type": "gps", "noise": 0.5}, "drifting": {"type": "gps", "drift": 2, "drift_time": 0.2}}
    simulation, robots = load(count=150, body={"radius": 0.05}, sensors=sensors)
    before = {name: robots.read(name)[:, 2] for name in sensors}
    simulation.step(10)
    for name, deviation, likeness in (("noisy", 0.5, 0), ("drifting", 2, math.exp(-1))):
        now = robots.read(name)[:, 2]
        assert (before[name].std(), now.std()) == pytest.approx((deviation, deviation), rel=0.15)
        assert np.corrcoef(before[name], now)[0, 1] == pytest.approx(likeness, abs=0.17)
