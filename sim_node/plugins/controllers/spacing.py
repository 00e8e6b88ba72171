from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.params import Size
from sim_node.core.state import Array
from sim_node.engine.kernels.sensors.vision import GROUP
from sim_node.plugins.controllers.fish import FishController, homing, lennard_jones
from sim_node.plugins.drives.fins import DORSAL


class Spacing(FishController):
    """Fish keep a distance from those that they see: a long one disperses them, and a short one gathers them."""

    main_metrics = ("spacing", "pair_distance")

    class Params(FishController.Params):
        distance: Size = Field(1.0, description="The distance that a fish tries to keep from the others, in metres.")

    params: Params

    def arrays(self) -> Mapping[str, Array]:
        return {"fins": Array((4,))}

    def act(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        neighbours, fins = self.neighbours(readings), self.memory.fins
        sees_someone = neighbours[:, 0, GROUP] >= 0
        fins[sees_someone] = homing(lennard_jones(neighbours, self.params.distance), fins[:, DORSAL])[sees_someone]
        return fins
