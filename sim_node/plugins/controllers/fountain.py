from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core import limits
from sim_node.core.params import Count, Positive, Size
from sim_node.core.state import Array
from sim_node.engine.kernels.sensors.vision import GROUP, X, Y
from sim_node.plugins.controllers.align import Align
from sim_node.plugins.controllers.fish import pectorals

LOOKS_TO_CALM = 4


class Fountain(Align):
    """Fish align, flee to either side of a predator, turn back once it has gone, and align again."""

    main_metrics = ("polarisation", "predator_least_distance")

    class Params(Align.Params):
        predator: Count = Field(
            1,
            le=limits.GROUPS,
            description="The number of the predator's group, counting the scenario's groups from 0.",
        )
        alarm: Size = Field(2.0, description="The distance within which a fish flees a predator behind it, in metres.")
        calm: Size = Field(2.5, description="The distance beyond which a fish forgets the predator, in metres.")
        escape_angle: Positive = Field(
            2.618,
            le=3.1416,
            description="The angle between the predator's bearing and the direction of flight, in radians.",
        )
        turns_back: Count = Field(
            20, le=1_000_000, description="The number of decisions that a fish spends turning back after its flight."
        )

    params: Params

    def arrays(self) -> Mapping[str, Array]:
        # `side` is 1 with the predator on the left, -1 on the right, and 0 when not fleeing.
        return {**super().arrays(), "side": Array(), "returning": Array(), "unseen": Array()}

    def act(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        params, memory, neighbours = self.params, self.memory, self.neighbours(readings)
        is_predator = neighbours[:, :, GROUP] == params.predator
        predator = neighbours[np.arange(len(neighbours)), is_predator.argmax(axis=1)]
        distance = np.where(is_predator.any(axis=1), np.hypot(predator[:, X], predator[:, Y]), np.inf)
        bearing = np.arctan2(predator[:, Y], predator[:, X])

        alarmed = (memory.side == 0) & (distance < params.alarm) & (predator[:, X] < 0)
        memory.side[alarmed] = np.where(bearing[alarmed] >= 0, 1, -1)
        # One look may fail, for the blind spot or for another fish in the way.
        memory.unseen = np.where(distance > params.calm, memory.unseen + 1, 0)
        calmed = (memory.side != 0) & (memory.unseen > LOOKS_TO_CALM)
        memory.returning[calmed], memory.side[calmed] = memory.side[calmed] * params.turns_back, 0

        fins = self.aligning(neighbours, (neighbours[:, :, GROUP] >= 0) & ~is_predator, self.depth(readings))
        off_course = np.angle(np.exp(1j * (bearing - memory.side * params.escape_angle))) * np.isfinite(distance)
        fleeing, returning = memory.side != 0, (memory.returning != 0) & (memory.side == 0)
        turn = np.where(fleeing, np.clip(2 * off_course, -1, 1), np.sign(memory.returning))
        caudal = 0.15 * np.abs(turn) + 0.08 * fleeing
        fins[fleeing | returning, 1:] = np.column_stack([caudal, *pectorals(turn)])[fleeing | returning]
        memory.returning -= np.sign(memory.returning)
        return self.carried_out(fins)
