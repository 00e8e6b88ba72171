from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.params import Count, NonNegative
from sim_node.core.state import Array
from sim_node.engine.kernels.sensors.vision import GROUP
from sim_node.plugins.controllers.fish import FishController, mean_heading, pectorals


class Align(FishController):
    """Fish turn on the spot to their neighbours' mean heading, and hold a depth."""

    main_metrics = ("polarisation", "spacing")

    class Params(FishController.Params):
        depth: NonNegative = Field(0.3, description="The depth that the fish hold, in metres.")
        bins: Count = Field(
            0, le=360, description="The number of directions to which the mean heading is rounded. With 0 it is exact."
        )
        delayed: bool = Field(True, description="Whether a decision takes effect one turn later, as on the robot.")

    params: Params

    def arrays(self) -> Mapping[str, Array]:
        return {"decided": Array((4,))}

    def aligning(self, neighbours: np.ndarray, among: np.ndarray, depth: np.ndarray) -> np.ndarray:
        heading, bins = mean_heading(neighbours, among), self.params.bins
        if bins:
            heading = (np.floor(heading * bins / math.tau) + 0.5) * math.tau / bins * among.any(axis=1)
        turn = (
            np.sign(heading)
            * 0.25
            * np.minimum(1, 0.6 + np.abs(heading) / math.pi)
            * (np.abs(heading) >= math.radians(2))
        )
        too_high = self.params.depth - depth
        dorsal = np.where(too_high > 0.02, np.minimum(1, 0.7 + too_high / 0.5), 0.2)
        # This much caudal cancels the pectoral's backward push.
        return np.column_stack([dorsal, 0.15 * np.abs(turn), *pectorals(turn)])

    def carried_out(self, fins: np.ndarray) -> np.ndarray:
        earlier = self.memory.decided.copy()
        self.memory.decided = fins
        return earlier if self.params.delayed else fins

    def act(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        neighbours = self.neighbours(readings)
        return self.carried_out(self.aligning(neighbours, neighbours[:, :, GROUP] >= 0, self.depth(readings)))
