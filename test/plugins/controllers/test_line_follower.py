import math

import numpy as np
import pytest

from sim_node import InputError, Simulation
from support.worlds import load

COURSE = 8.46  # m


def follower(**settings):
    return Simulation.load("line_follower", overrides={f"groups.robot.{key}": each for key, each in settings.items()})


def test_it_stays_on_the_line_for_a_lap():
    simulation = follower()
    robots, brightest = simulation.groups["robot"], 0
    for _ in range(230):
        simulation.step(10)
        brightest = max(brightest, min(robots.read("left").mean(), robots.read("right").mean()))
    metrics = simulation.metrics()
    assert brightest < 0.6 and metrics["laps"] == 1 and metrics["collisions"] == 0
    assert metrics["best_lap"] == pytest.approx(COURSE / 0.2, rel=0.02)


def test_it_finds_the_line_again_when_it_turns_too_gently():
    simulation = follower(**{"controller.gain": 0.5, "controller.speed": 0.3})
    simulation.step(2800)
    assert simulation.metrics()["best_lap"] > 1.1 * COURSE / 0.3


def test_swapped_sensors_are_refused():
    with pytest.raises(InputError, match="not left of the other sensor"):
        follower(**{"controller.left": "right", "controller.right": "left"})


def test_a_lap_counts_only_if_every_checkpoint_is_passed():
    # Both drive circles from the first checkpoint, but the second robot's is too small to reach the other.
    observer = {"type": "laps", "checkpoints": [[3, 0], [3, 4]], "radius": 0.1}
    laps = []
    for radius in (2, 1):
        simulation, robots = load(poses=[[3, 0, 0]], observers=[observer])
        robots.command([2, 2 / radius])
        simulation.step(round(2.6 * math.tau / simulation.dt))
        laps.append([simulation.metrics()[key] for key in ("laps", "best_lap")])
    np.testing.assert_allclose(laps, [[2.5, math.tau], [0, math.nan]], atol=0.08)
    with pytest.raises(InputError, match="could lap without moving"):
        load(observers=[{**observer, "radius": 2}])
