"""Proximal policy optimisation for a Gaussian policy, in NumPy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gymnasium.vector import VectorEnv
from network import Network

HIDDEN = (64, 64)
ROLLOUT, EPOCHS, BATCH = 32, 3, 1024
DISCOUNT, SMOOTHING, CLIP = 0.99, 0.95, 0.2


@dataclass
class Rollout:
    """A row for each step of each world."""

    inputs: np.ndarray
    actions: np.ndarray
    log_density: np.ndarray  # of each action when it was drawn
    advantages: np.ndarray
    returns: np.ndarray

    def rows(self, which: np.ndarray) -> Rollout:
        return Rollout(*(array[which] for array in vars(self).values()))


class Adam:
    def __init__(self, parameters: list[np.ndarray]) -> None:
        self._parameters, self._steps = parameters, 0
        self._moments = [np.zeros((2, *each.shape), each.dtype) for each in parameters]

    def descend(self, gradients: list[np.ndarray], rate: float) -> None:
        self._steps += 1
        rate *= (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for parameter, gradient, (mean, square) in zip(self._parameters, gradients, self._moments):
            mean[...] = 0.9 * mean + 0.1 * gradient
            square[...] = 0.999 * square + 0.001 * gradient**2
            parameter[...] -= rate * mean / (np.sqrt(square) + 1e-7)


class Learner:
    """Learns in a vector environment that resets a world on the step after its episode ends."""

    def __init__(self, env: VectorEnv, features: Callable[[np.ndarray], np.ndarray], seed: int) -> None:
        self._env, self._features, self._rng = env, features, np.random.default_rng(seed)
        self._inputs = features(env.reset(seed=seed)[0])
        self._was_done = np.zeros(env.num_envs, np.bool_)
        inputs, outputs = self._inputs.shape[1], env.single_action_space.shape[0]
        self.actor = Network.random((inputs, *HIDDEN, outputs), self._rng)
        self.critic = Network.random((inputs, *HIDDEN, 1), self._rng)
        self.log_spread = np.full(outputs, -0.7, np.float32)
        self.parameters = [*self.actor.parameters, self.log_spread, *self.critic.parameters]
        self._adam = Adam(self.parameters)
        self.successes: list[bool] = []  # of every episode so far

    def improve(self, rate: float) -> None:
        """Take ROLLOUT steps in every world, and learn from them."""
        rollout = self._collect()
        rollout.advantages = (rollout.advantages - rollout.advantages.mean()) / (rollout.advantages.std() + 1e-8)
        count = len(rollout.inputs)
        for _ in range(EPOCHS):
            for batch in np.array_split(self._rng.permutation(count), max(count // BATCH, 1)):
                self._adam.descend(self.gradients(rollout.rows(batch)), rate)

    def _collect(self) -> Rollout:
        steps = []
        for _ in range(ROLLOUT):
            noise = self._rng.standard_normal(self._env.action_space.shape, np.float32)
            actions = self.actor(self._inputs) + np.exp(self.log_spread) * noise
            observed, reward, terminated, truncated, info = self._env.step(actions)
            steps.append((self._inputs, actions, self._log_density(noise), reward, terminated, self._was_done))
            self._inputs, self._was_done = self._features(observed), terminated | truncated
            self.successes += info["is_success"][self._was_done].tolist()
        inputs, actions, log_density, reward, terminated, resetting = map(np.array, zip(*steps))
        values = self.critic(np.concatenate([inputs, self._inputs[None]]))[..., 0]
        gains = advantages(reward, values, terminated, resetting)
        return Rollout(*(array[~resetting] for array in (inputs, actions, log_density, gains, gains + values[:-1])))

    def _log_density(self, noise: np.ndarray) -> np.ndarray:
        return -(noise**2 / 2 + self.log_spread).sum(axis=1)

    def gradients(self, batch: Rollout) -> list[np.ndarray]:
        """Of the clipped policy loss plus half the critic's squared error, for each of `parameters`."""
        acting, judging = self.actor.layers(batch.inputs), self.critic.layers(batch.inputs)
        spread, count = np.exp(self.log_spread), len(batch.inputs)
        noise = (batch.actions - acting[-1]) / spread
        ratio = np.exp(self._log_density(noise) - batch.log_density)
        clipped = np.where(batch.advantages > 0, ratio > 1 + CLIP, ratio < 1 - CLIP)
        slope = np.where(clipped, 0, -ratio * batch.advantages / count)[:, None]
        return [
            *self.actor.gradients(acting, slope * noise / spread),
            (slope * (noise**2 - 1)).sum(axis=0),
            *self.critic.gradients(judging, (judging[-1] - batch.returns[:, None]) / count),
        ]


def advantages(reward: np.ndarray, values: np.ndarray, terminated: np.ndarray, resetting: np.ndarray) -> np.ndarray:
    """Generalised advantages (steps, worlds), from values with one more step.

    A truncated episode is worth the value of its last observation; a terminated one is worth nothing more.
    """
    gains = np.zeros_like(values)
    for step in reversed(range(len(reward))):
        surprise = reward[step] + DISCOUNT * values[step + 1] * ~terminated[step] - values[step]
        gains[step] = (surprise + DISCOUNT * SMOOTHING * gains[step + 1]) * ~resetting[step]
    return gains[:-1]
