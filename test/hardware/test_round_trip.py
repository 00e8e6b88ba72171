"""Hide a robot's settings, drive it, export the bag, and find the settings again."""

import math

import numpy as np
import pytest

from support.driving import drive_into_bag, fitted, wrong_settings


def hidden_robot(seed):
    rng = np.random.default_rng(1000 + seed)

    def between(low, high, either_sign=False):
        return float(rng.uniform(low, high) * (rng.choice([-1, 1]) if either_sign else 1))

    speed, turn_rate = between(0.3, 0.8), between(1, 2.5)
    return {
        "drive": {
            "max_speed": speed,
            "max_turn_rate": turn_rate,
            "max_acceleration": speed * between(1, 2.5),
            "max_turn_acceleration": turn_rate * between(1, 2.5),
            "track": between(0.2, 0.3),
            "wheel_radius": between(0.03, 0.08),
            "motors": {
                "delay": between(0.06, 0.25),
                "lag": between(0.1, 0.35),
                "dead_band": speed * between(0.06, 0.15),
                "turn_dead_band": turn_rate * between(0.06, 0.15),
            },
            "odometry": {
                "radius_error": between(0.01, 0.04, True),
                "radius_mismatch": between(0.004, 0.01, True),
                "track_error": between(0.01, 0.05, True),
                "ticks": int(rng.integers(1000, 5000)),
            },
        },
        "sensors": {
            "scan": {
                "type": "lidar",
                "beams": int(rng.integers(200, 500)),
                "fov": [math.tau, between(3, 5)][seed % 2],
                "range_min": between(0.1, 0.2),
                "range_max": between(7, 8),
                "rate": between(5, 12),
                "mount": [between(0.03, 0.1, True), between(0.02, 0.05, True), between(0.2, 3, True)],
                "height": between(0.1, 0.3),
                "upside_down": seed % 3 == 0,
                "spinning": seed % 4 == 0,
                "noise": between(0.008, 0.02),
                "noise_per_metre": between(0.002, 0.005),
                "dropout": between(0.01, 0.05),
                "miss": [math.inf, 0.0, math.nan][seed % 3],
                "frame": "laser",
            },
            "joint_states": {"type": "encoders", "rate": 25},
        },
        "ros": {
            "namespace": "",
            "odom_rate": [25, 50][seed % 2],
            "cmd_vel": ["twist", "stamped"][seed % 2],
            "remap": {"cmd_vel": "base/velocity", "scan": "front/scan"},
            "frames": {"odom": "odom_wheels"},
        },
    }


@pytest.mark.parametrize("seed", range(10))
def test_each_hidden_setting_is_found_within_a_tenth(seed, tmp_path):
    hidden = hidden_robot(seed)
    found, _ = fitted(drive_into_bag(tmp_path, hidden, seed))
    assert wrong_settings(hidden, found) == {}
    assert set(found["drive"]["motors"]) == set(hidden["drive"]["motors"]), "nothing else may be invented"


@pytest.mark.parametrize(
    "drive",
    [
        {"type": "omnidirectional", "max_speed": 0.3, "max_turn_rate": 1.5, "motors": {"delay": 0.1, "lag": 0.2}},
        {"max_speed": 0.4, "max_turn_rate": 2.0, "motors": {"delay": 0.1, "shared_limit": True}},
        {"max_speed": 0.4, "max_turn_rate": 2.0, "motors": {"lag": 0.2, "gain": 0.9, "turn_gain": 0.85}},
    ],
    ids=["omnidirectional", "shared_limit", "weak"],
)
def test_other_drives(drive, tmp_path):
    assert wrong_settings({"drive": drive}, fitted(drive_into_bag(tmp_path, {"drive": drive}, seconds=40))[0]) == {}
