import numpy as np
import pytest
from scipy import stats

from sim_node.core.clock import Clock
from sim_node.core.model import Roster
from sim_node.engine.robot_rng import RobotRng, robot_keys


def rng(robots, seed=0, name="sensors/scan"):
    return RobotRng(robot_keys([seed], Roster(np.arange(robots), robots, 0).name_keys("robot"), 0)[0], Clock(0.1), name)


@pytest.mark.parametrize(("kind", "law"), [("uniform", "uniform"), ("normal", "norm")])
def test_numbers_have_their_distribution_along_robots_and_along_columns(kind, law):
    for robots, columns in ((200_000, 1), (1, 200_000)):
        assert stats.kstest(getattr(rng(robots), kind)("a", columns).ravel(), law).pvalue > 0.001


def test_the_normal_distribution_has_its_tails():
    sizes = np.abs(rng(2000).normal("a", 2000))
    for sigmas in (3, 4):
        expected = 2 * stats.norm.sf(sigmas) * sizes.size
        assert abs(np.count_nonzero(sizes > sigmas) - expected) < 4 * np.sqrt(expected)


def test_another_seed_plug_in_purpose_tick_or_robot_gives_unrelated_numbers():
    base = rng(10_001)
    others = [rng(10_001, seed=1), rng(10_001, name="sensors/imu"), base.at(1)]
    columns = [*(each.normal("a")[1:] for each in (base, *others)), base.normal("b")[1:], base.normal("a")[:-1]]
    assert np.abs(np.corrcoef(columns) - np.eye(6)).max() < 0.04


def test_a_robot_that_starts_later_gets_the_same_numbers_at_the_same_age():
    early = rng(3)
    late = RobotRng(robot_keys([0], Roster(np.arange(3), 3, 0).name_keys("robot"), 40)[0], Clock(0.1), early.name)
    assert np.array_equal(late.at(47).uniform("a", 5), early.at(7).uniform("a", 5))
