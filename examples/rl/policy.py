"""The trained policy, and the controller that runs it on a robot's scan and odom."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from network import Network
from pydantic import Field

from sim_node import Controller
from sim_node.rl import NavigationView

WEIGHTS = Path(__file__).with_name("policy.npz")
SECTORS = 24
INPUTS = SECTORS + 5


def features(view: np.ndarray) -> np.ndarray:
    """Ranges become nearness, because a few centimetres matter close by and not far off."""
    inputs = view.copy()
    inputs[:, :SECTORS] = 3 * np.exp(-8 * view[:, :SECTORS])
    return inputs


def act(network: Network, view: np.ndarray) -> np.ndarray:
    """(n, 2) speed and turn rate as shares of their limits, for the observations (n, INPUTS) of `navigation`."""
    return np.clip(network(features(view)), -1, 1)


class GoTo(Controller):
    """Drives to a point in the odom frame, and stops there."""

    class Params(Controller.Params):
        period: float | None = Field(0.2, gt=0, description="Seconds between decisions, as in training.")
        goal: tuple[float, float] = Field(description="x and y in m, in the odom frame.")
        radius: float = Field(0.1, gt=0, description="m from the goal at which it stops.")
        weights: Path = Field(WEIGHTS, description="A file that train.py wrote.")

    def setup(self) -> None:
        self._network = Network.load(self.params.weights)
        self._view = NavigationView(self.robots, sectors=SECTORS)
        self._limits = np.array(self.robots.drive.limits(self.robots.drive_params))

    def act(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        odom, goal = readings["odom"], np.array([self.params.goal])
        commands = act(self._network, self._view(readings[self._view.sensor], odom, goal)) * self._limits
        commands[np.hypot(*(goal - odom[:, :2]).T) <= self.params.radius] = 0
        return commands
