"""Train a policy for sim/Navigate-v0 on the CPU, and try it on starts and maps that it has not seen."""

from __future__ import annotations

import os

# The matrices are small, so more threads only get in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import argparse
import copy
import functools
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium
import numpy as np
from network import Network
from policy import SECTORS, act, features
from ppo import ROLLOUT, Learner

from sim_node import SimError

WORLDS = 256
LEARNING_RATE = 1.5e-3
OBSERVATION = {"type": "navigation", "sectors": SECTORS}
# A real robot is noisier, slower and later than its profile.
VARIED = {"noise": [0, 0.02], "limits": [0.8, 1], "delay": [0, 0.2]}
# Training uses the seeds from 1000 times its own, so it never comes near these.
TRIAL_SEED = 10**12
MAPS = ("navigate", "arena", "flat", "office", "warehouse", "maze")


def train(steps: int, seed: int, report: Callable[[str], object] = print) -> tuple[Network, Network]:
    """The policy before and after about this many steps."""
    env = gymnasium.make_vec("sim/Navigate-v0", WORLDS, observation=OBSERVATION, randomize=VARIED)
    learner, rounds = Learner(env, features, 1000 * seed), max(steps // (WORLDS * ROLLOUT), 1)
    before = copy.deepcopy(learner.actor)
    for done in range(1, rounds + 1):
        learner.improve(LEARNING_RATE * (1 - (done - 1) / rounds))
        if done % 50 == 0 and learner.successes:
            report(f"{done * WORLDS * ROLLOUT:>10,} steps: {np.mean(learner.successes[-1000:]):.0%} arrive")
    return before, learner.actor


def straight_on(view: np.ndarray) -> np.ndarray:
    """A yardstick that turns to the goal and drives there, blind."""
    cos, sin = view[:, -4], view[:, -3]
    return np.column_stack([cos > 0.9, np.arctan2(sin, cos) / 2])


def outcomes(policy: Callable[[np.ndarray], np.ndarray], world: str, episodes: int) -> tuple[float, float]:
    """The shares of episodes that arrive and that collide. Each world counts once, so short episodes weigh no more."""
    overrides = {} if world == "navigate" else {"map": world}
    env = gymnasium.make_vec(
        "sim/Navigate-v0", episodes, observation=OBSERVATION, randomize=VARIED, overrides=overrides
    )
    view, _ = env.reset(seed=TRIAL_SEED)
    running, arrived, collided = np.ones(episodes, np.bool_), 0, 0
    while running.any():
        view, _, terminated, truncated, info = env.step(policy(view))
        arrived, collided = arrived + info["is_success"][running].sum(), collided + info["collided"][running].sum()
        running &= ~(terminated | truncated)
    return arrived / episodes, collided / episodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=6_000_000, help="of all worlds together")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=1000, help="of each trial")
    parser.add_argument("--out", type=Path, default=Path("policy.npz"), help="where the weights go")
    options = parser.parse_args()
    if min(options.steps, options.episodes) < 1 or not 0 <= options.seed < 10**6:
        parser.error("--steps and --episodes count from 1, and --seed from 0 to 999999")

    try:
        started = time.process_time()
        before, after = train(options.steps, options.seed, functools.partial(print, flush=True))
        after.save(options.out)
        print(f"Trained in {time.process_time() - started:.0f} CPU seconds; wrote {options.out}\n")
        print("| Map | Untrained | Straight at the goal | Trained | Trained: collides |\n|---|--:|--:|--:|--:|")
        for world in MAPS:
            policies = (functools.partial(act, before), straight_on, functools.partial(act, after))
            (untrained, _), (blind, _), (trained, collides) = (
                outcomes(each, world, options.episodes) for each in policies
            )
            print(f"| {world} | {untrained:.1%} | {blind:.1%} | {trained:.1%} | {collides:.1%} |", flush=True)
    except SimError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
