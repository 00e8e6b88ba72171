from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.params import Number, Size
from sim_node.engine.kernels.sensors.vision import GROUP
from sim_node.plugins.controllers.align import Align
from sim_node.plugins.controllers.fish import lennard_jones, mean_heading, pectorals


class School(Align):
    """Fish swim together: aligned, at a distance from each other, and in a slow curve that keeps them off the glass."""

    class Params(Align.Params):
        distance: Size = Field(0.35, description="The distance that neighbours keep between them, in metres.")
        cruise: Number = Field(
            0.15, description="The strength of the caudal fin when a fish is in its place in the school."
        )
        curve: Number = Field(
            0.1,
            description="A steady command to the pectoral fins, which curves the school's path. Positive is to the "
            "left.",
        )

    params: Params

    def act(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        params, neighbours = self.params, self.neighbours(readings)
        among = neighbours[:, :, GROUP] >= 0
        pull = lennard_jones(neighbours, params.distance)
        pull /= np.maximum(np.linalg.norm(pull, axis=1, keepdims=True), 20)
        turn = np.clip(params.curve + 1.5 * mean_heading(neighbours, among) + 0.8 * pull[:, 1], -1.5, 1.5)
        dorsal = self.aligning(neighbours, among, self.depth(readings))[:, 0]
        caudal = params.cruise * (1 + pull[:, 0]) + 0.15 * np.abs(turn)
        return self.carried_out(np.column_stack([dorsal, caudal, *pectorals(turn)]))
