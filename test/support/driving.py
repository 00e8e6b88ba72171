"""Bags of simulated robots that somebody drives about, as stand-ins for those of real ones."""

import math
import re

import numpy as np
import pytest
import yaml

from sim_node import Recorder, Simulation
from sim_node.recording.opening import open_playback

HALL = {
    "x_margin": [-3.5, 9],
    "y_margin": [-3.5, 5],
    "obstacles": [[[4, 3], [9, 3], [9, 5], [5, 5]], [[5, -3.5], [7, -3.5], [7, -2], [5, -2]]],
}
PERIOD, START = 0.1, [0.5, -0.5, 0.3]
LIDAR = {"type": "lidar", "beams": 180, "range_max": 6.0, "rate": 5.0, "mount": [0.1, 0, 1.0], "noise": 0.02}
ROBOT = {
    "drive": {"max_speed": 0.5, "max_turn_rate": 1.5, "motors": {"delay": 0.15, "lag": 0.2}},
    "sensors": {"scan": LIDAR},
    "ros": {"namespace": "", "odom_rate": 20.0},
}


def wishes(rng, seconds):
    """A command for each period, in shares of the top speeds: steps that also ask too much, slow ramps and rests."""
    ramp, rest = np.linspace(0, 0.2, 40), np.zeros(40)
    parts = [np.zeros((25, 3)), np.column_stack([ramp, rest, rest]), np.column_stack([rest, rest, ramp])]
    while sum(map(len, parts)) < seconds / PERIOD:
        wish = rng.uniform(-1.5, 1.5, 3) * (rng.random(3) < 0.7)
        parts.append(np.tile(wish, (rng.integers(8, 20), 1)))
    return np.concatenate(parts)[: round(seconds / PERIOD)]


def drive_into_bag(folder, group, seed=0, seconds=60, step=0.02, effort=1.0):
    """Returns the path of the bag. `effort` scales every command."""
    from sim_node.recording.export.bag import export_bag

    scenario = {"map": HALL, "step": step, "groups": {"robot": {"poses": [START], **group}}}
    simulation = Simulation.load(scenario, seed, threads=1)
    robot, drive = simulation.groups["robot"], simulation.scenario.plans["robot"].drive
    limits, last = effort * np.array(drive.cls.limits(drive.params)), None
    with Recorder(simulation, folder / "run"):
        for wish in wishes(np.random.default_rng(seed), seconds):
            if not np.array_equal(wish, last):
                # The driver keeps clear of the walls by going towards the middle.
                (x, y, yaw), last = robot.pose2d[0], wish
                outwards = wish[0] * (x * math.cos(yaw) + y * math.sin(yaw))
                sign = -1 if math.hypot(x, y) > 1.5 and outwards > 0 else 1
            robot.command(limits * (wish * [sign, 1, 1])[[0, 1, 2] if len(limits) == 3 else [0, 2]])
            simulation.step(round(PERIOD / step))
    assert not simulation.metrics()["collisions"]
    export_bag(open_playback(folder / "run"), folder / "bag", False)
    return folder / "bag"


def read_log(bag, *span, **topics):
    from sim_node.hardware.drive_log import DriveLog, Span
    from sim_node.hardware.topics import TopicOptions

    return DriveLog(bag, TopicOptions(**topics), Span(*span))


def fitted(bag, start=None, **topics):
    """The profile that `sim fit` would write, and the words of its comments."""
    from sim_node.hardware.fit import fit_profile

    text = fit_profile(read_log(bag, **topics), start).text()
    return yaml.safe_load(text), " ".join(re.sub(r"^#", "", text.partition("\nversion")[0], flags=re.M).split())


def flattened(settings, prefix=""):
    for key, value in settings.items():
        yield from flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def wrong_settings(hidden, found):
    """Each that is not within 10%, with its hidden and its found value."""
    found, wrong = dict(flattened(found)), {}
    for key, value in flattened(hidden):
        is_number = isinstance(value, float | int | list) and not isinstance(value, bool)
        expected = pytest.approx(value, rel=0.1, nan_ok=True) if is_number else value
        if key != "ros.namespace" and found.get(key, False) != expected:
            wrong[key] = value, found.get(key)
    return wrong
