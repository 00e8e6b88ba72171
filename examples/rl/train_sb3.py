"""Trains stable-baselines3's PPO to drive to a goal, and says how often it arrives on maps that it has not seen."""

from __future__ import annotations

import argparse

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

from sim_node.rl.sb3 import SimVecEnv

TASK, OBSERVATION = "sim/Navigate-v0", {"type": "navigation", "sectors": 24}


def arrivals(model: PPO, episodes: int = 100, **settings: object) -> float:
    """The share of worlds whose first episode ends at the goal."""
    envs, outcomes = SimVecEnv(TASK, episodes, observation=OBSERVATION, **settings), dict[int, bool]()
    envs.seed(10**6)
    observations = envs.reset()
    while len(outcomes) < episodes:
        observations, _, done, infos = envs.step(model.predict(observations, deterministic=True)[0])
        for world in done.nonzero()[0]:
            outcomes.setdefault(world, infos[world]["is_success"])
    return sum(outcomes.values()) / episodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2_000_000)
    options = parser.parse_args()
    # The network is so small that more threads only slow it down.
    torch.set_num_threads(1)
    envs = VecMonitor(SimVecEnv(TASK, 256, observation=OBSERVATION))
    model = PPO("MlpPolicy", envs, n_steps=64, batch_size=2048, n_epochs=4, learning_rate=2e-3, seed=0)
    print(f"untrained: {arrivals(model):.0%}")
    model.learn(options.steps)
    print(f"trained: {arrivals(model):.0%}")
    print(f"on random clutter: {arrivals(model, maps=[{'generate': 'clutter'}]):.0%}")


if __name__ == "__main__":
    main()
