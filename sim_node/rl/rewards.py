"""The built-in rewards, which an environment adds up."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.model import KINDS
from sim_node.rl.plugins import Reward


class PerMetre(kinds.Params):
    weight: kinds.Number = Field(1.0, description="For each metre.")


class Forward(Reward):
    """Metres moved in the direction that the robot faced."""

    Params = PerMetre

    def reward(self) -> np.ndarray:
        x, y, yaw = self.agents.previous_pose.T
        pose = self.agents.pose
        return self.params.weight * ((pose[:, 0] - x) * np.cos(yaw) + (pose[:, 1] - y) * np.sin(yaw))


class Progress(Reward):
    """Metres by which the goal came nearer, in a straight line."""

    Params = PerMetre
    needs_goal = True

    def reward(self) -> np.ndarray:
        agents = self.agents
        before, now = (np.hypot(*(agents.goal - pose[:, :2]).T) for pose in (agents.previous_pose, agents.pose))
        return self.params.weight * (before - now)


class Events(Reward):
    """Fixed amounts for what happened in a step."""

    class Params(kinds.Params):
        step: kinds.Number = Field(0.0, description="For every step.")
        arrival: kinds.Number = Field(0.0, description="For being at the goal.")
        wall: kinds.Number = Field(0.0, description="For touching a wall.")
        robot: kinds.Number = Field(0.0, description="For touching another robot.")
        object: kinds.Number = Field(0.0, description="For touching an object.")
        person: kinds.Number = Field(0.0, description="For touching a person.")

    def reward(self) -> np.ndarray:
        total = self.params.step + self.params.arrival * self.agents.arrived
        for kind in KINDS:
            total += getattr(self.params, kind) * self.agents.touched(kind)
        return total
