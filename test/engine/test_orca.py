"""The half-planes against stepping time forward, and the choice among them against trying every velocity."""

import numpy as np
import pytest
from numba import njit

from sim_node.engine.kernels.planning import orca


@njit
def half_plane(*arguments):
    return orca.half_plane(*arguments)


@njit
def choose_velocity(*arguments):
    return orca.choose_velocity(*arguments)


def test_two_discs_that_each_keep_to_their_half_plane_do_not_meet_within_the_horizon():
    rng, times, closest = np.random.default_rng(0), np.linspace(0, 2, 400)[:, None], []
    for apart, ours, theirs in rng.uniform(-2, 2, (500, 3, 2)):
        if np.hypot(*apart) > 0.5:
            planes = (
                half_plane(*apart, 0.5, tuple(ours), tuple(theirs), 2.0, 0.5),
                half_plane(*-apart, 0.5, tuple(theirs), tuple(ours), 2.0, 0.5),
            )
            # Each takes the nearest velocity on its plane's edge.
            first, second = (
                own + (offset - own @ normal) * np.array(normal)
                for own, (*normal, offset) in zip((ours, theirs), planes)
            )
            closest.append(np.hypot(*(apart + (second - first) * times).T).min())
    assert closest == pytest.approx([0.5] * len(closest), abs=0.01)


def test_the_velocity_is_the_nearest_allowed_one():
    rng, feasible = np.random.default_rng(0), 0
    grid = np.reshape(np.meshgrid(*[np.linspace(-1, 1, 201)] * 2), (2, -1)).T
    for _ in range(100):
        angles, wanted = rng.uniform(0, 7, 5), rng.uniform(-0.7, 0.7, 2)
        planes = np.column_stack([np.cos(angles), np.sin(angles), rng.uniform(-0.8, 0.3, 5)])
        allowed = grid[(grid @ planes[:, :2].T >= planes[:, 2]).all(axis=1) & (np.hypot(*grid.T) <= 1)]
        if len(allowed):
            chosen, feasible = choose_velocity(planes, 0, 1.0, tuple(wanted)), feasible + 1
            assert (planes[:, :2] @ chosen >= planes[:, 2] - 1e-9).all()
            assert np.hypot(*(chosen - wanted)) <= np.hypot(*(allowed - wanted).T).min() + 1e-9
    assert feasible > 50
