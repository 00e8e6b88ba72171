"""The built-in rewards, which an environment adds up."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.model import KINDS
from sim_node.engine.kernels.episodes import look_up_events, measure_progress
from sim_node.rl.plugins import Reward


class PerMetre(kinds.Params):
    weight: kinds.Number = Field(1.0, description="The reward for each metre.")


class Forward(Reward):
    """Metres moved in the direction that the robot faced."""

    Params = PerMetre

    params: PerMetre

    def reward(self) -> np.ndarray:
        x, y, yaw = self.agents.previous_pose.T
        pose = self.agents.pose
        return self.params.weight * ((pose[:, 0] - x) * np.cos(yaw) + (pose[:, 1] - y) * np.sin(yaw))


class Progress(Reward):
    """Metres by which the goal came nearer, in a straight line."""

    Params = PerMetre

    params: PerMetre
    needs_goal = True

    def reward(self) -> np.ndarray:
        agents, pose, metres = self.agents, self.agents.world.bodies.pose, np.empty(self.agents.count)
        measure_progress(agents.rows, pose, agents.previous_pose, agents.goal, self.params.weight, metres)
        return metres


class Events(Reward):
    """Fixed amounts for what happened in a step."""

    class Params(kinds.Params):
        step: kinds.Number = Field(0.0, description="The reward for every step.")
        arrival: kinds.Number = Field(0.0, description="The reward for being at the goal.")
        wall: kinds.Number = Field(0.0, description="The reward for touching a wall.")
        robot: kinds.Number = Field(0.0, description="The reward for touching another robot.")
        object: kinds.Number = Field(0.0, description="The reward for touching an object.")
        person: kinds.Number = Field(0.0, description="The reward for touching a person.")

    params: Params

    def setup(self) -> None:
        arrived, contact = np.indices((2, 2 ** len(KINDS)))
        self._table = self.params.step + self.params.arrival * arrived
        for kind, bit in KINDS.items():
            self._table += getattr(self.params, kind) * (contact & bit != 0)

    def reward(self) -> np.ndarray:
        look_up_events(self.agents.contact, self.agents.arrived, self._table, total := np.empty(self.agents.count))
        return total
