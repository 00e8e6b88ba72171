import functools
import importlib
import math
import re
import runpy
import types

import numpy as np
import pytest

from sim_node import InputError, Simulation
from sim_node.rl import SimEnv
from support.worlds import ROOT


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/rl")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    names = ("network", "policy", "ppo", "train", "over_ros")
    return types.SimpleNamespace(**{name: importlib.import_module(name) for name in names})


def arrivals(example, network, world):
    return example.train.outcomes(functools.partial(example.policy.act, network), world, 100)[0]


def test_a_short_training_beats_driving_blind_on_a_new_map(example, tmp_path):
    before, after = example.train.train(300_000, seed=1)
    after.save(tmp_path / "policy.npz")
    loaded = example.network.Network.load(tmp_path / "policy.npz")
    blind, _ = example.train.outcomes(example.train.straight_on, "flat", 100)
    assert arrivals(example, before, "flat") < 0.05 < blind < arrivals(example, loaded, "flat") - 0.1


def test_the_shipped_policy_still_fits_the_environment(example):
    assert arrivals(example, example.network.Network.load(example.policy.WEIGHTS), "navigate") > 0.95


def test_gradients_match_finite_differences(example):
    ppo, rng = example.ppo, np.random.default_rng(0)
    learner = ppo.Learner(example.train.gymnasium.make_vec("sim/Navigate-v0", 1), lambda view: view, 0)
    sizes = ((40, 77), (40, 2), 40, 40, 40)
    batch = ppo.Rollout(*(rng.normal(0, 0.4, size) for size in sizes))
    batch.log_density += 0.7

    def loss():
        noise = (batch.actions - learner.actor(batch.inputs)) / np.exp(learner.log_spread.astype(float))
        ratio = np.exp(-(noise**2 / 2 + learner.log_spread).sum(axis=1) - batch.log_density)
        gain = np.minimum(ratio * batch.advantages, ratio.clip(1 - ppo.CLIP, 1 + ppo.CLIP) * batch.advantages)
        return np.mean((learner.critic(batch.inputs)[:, 0] - batch.returns) ** 2 / 2 - gain)

    for parameter, gradient in zip(learner.parameters, learner.gradients(batch), strict=True):
        at, before = np.abs(gradient).argmax(), loss()
        parameter.flat[at] += 1e-4
        assert (loss() - before) / 1e-4 == pytest.approx(gradient.flat[at], rel=0.02)


def test_a_truncated_episode_keeps_its_value_and_a_terminated_one_does_not(example):
    reward, values = np.array([[1.0, 1.0], [0, 0]]), np.array([[2.0, 2.0], [5, 5], [9, 9]])
    terminated, resetting = np.array([[True, False], [False, False]]), np.array([[False, False], [True, True]])
    gains = example.ppo.advantages(reward, values, terminated, resetting)
    assert gains == pytest.approx(np.array([[1 - 2, 1 + example.ppo.DISCOUNT * 5 - 2], [0, 0]]))


def test_the_controller_acts_as_the_policy_does_in_the_environment(example):
    start = {"groups.robot.poses": [[2, 4, 0]], "zones.goal.circle": [5.6, 4.2, 0.001]}
    env = SimEnv(
        "sim/Navigate-v0",
        overrides=start,
        observation=example.train.OBSERVATION,
        goal={"type": "point", "zone": "goal"},
    )
    view, info = env.reset(seed=0)
    controller = {"type": example.policy.GoTo, "goal": info["goal"] - (2, 4)}
    simulation = Simulation.load("navigate", overrides={**start, "groups.robot.controller": controller})
    network = example.network.Network.load(example.policy.WEIGHTS)
    for _ in range(60):
        view, *_, info = env.step(example.policy.act(network, view[None])[0])
    simulation.step(120)
    assert simulation.groups["robot"].pose2d[0] == pytest.approx(info["pose"], abs=1e-3)
    simulation.step(200)
    assert math.dist(simulation.groups["robot"].pose2d[0, :2], info["goal"]) <= 0.1
    assert not simulation.groups["robot"].twist.any()


@pytest.mark.parametrize("write", [lambda file: file.write_text("no"), lambda file: np.savez(file, np.array([{}]))])
def test_other_files_and_pickles_are_refused_as_weights(example, tmp_path, write):
    write(tmp_path / "weights.npz")
    with pytest.raises(InputError, match="holds no network"):
        example.network.Network.load(tmp_path / "weights.npz")


def test_the_policy_drives_a_turtlebot_round_a_pillar_over_ros(example, domain, tmp_path):
    # The pillar stands at (0, 0), right between the start and the goal.
    (tmp_path / "room.json").write_text(
        '{"x_margin": [-2, 2], "y_margin": [-2, 2], "obstacles": [[[0, -0.3], [0.3, 0], [0, 0.3], [-0.3, 0]]]}'
    )
    world, start, goal = str(tmp_path / "room.json"), [-1.2, -0.1, 1.0], 1.2 + 0.1j
    assert example.over_ros.episode(world, start, goal, example.policy.WEIGHTS, tmp_path) == "arrived"


@pytest.mark.parametrize("code", re.findall(r"```python\n(.*?)```", (ROOT / "docs/rl.md").read_text(), re.S), ids=len)
def test_the_manuals_examples_run(code, tmp_path):
    (tmp_path / "example.py").write_text(code)
    names = runpy.run_path(str(tmp_path / "example.py"))
    rewards = names["reward"]
    assert np.isfinite(list(rewards.values()) if isinstance(rewards, dict) else rewards).all()
