from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.params import Size, Span
from sim_node.core.state import Array
from sim_node.engine.kernels.sensors.vision import GROUP, X, Y
from sim_node.plugins.controllers.fish import FishController, pectorals


class Milling(FishController):
    """Fish form a circle from one bit: they turn right if someone is in their line of sight, and otherwise left."""

    main_metrics = ("milling", "radial_spread")

    class Params(FishController.Params):
        width: Size = Field(
            0.08, description="How far to either side of its heading a fish counts another as in sight, in metres."
        )
        depths: Span = Field(
            (0.25, 0.92),
            description="The least and greatest depth, in metres. Each fish holds its own depth between them.",
        )

    params: Params

    def arrays(self) -> Mapping[str, Array]:
        return {"depth": Array(fill=np.nan)}

    def act(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        seen, wanted = self.neighbours(readings), self.memory.depth
        shallowest, deepest = self.params.depths
        if (new := np.isnan(wanted)).any():
            wanted[new] = shallowest + (deepest - shallowest) * self.robot_rng.of(new).uniform("depth")
        in_sight = ((seen[:, :, GROUP] >= 0) & (seen[:, :, X] > 0) & (np.abs(seen[:, :, Y]) < self.params.width)).any(
            axis=1
        )
        return np.column_stack([self.depth(readings) < wanted, np.full(len(seen), 0.1), *pectorals(0.5 - in_sight)])
