from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core.model import ROBOT
from sim_node.core.params import Fraction
from sim_node.engine.kernels.probes import DISTANCE, HEADING, KIND
from sim_node.plugins.controllers.steering import RayController


class Boids(RayController):
    """Flocks with the robots that its rays hit: keeps off walls, then apart, together, and aligned."""

    class Params(RayController.Params):
        wall: Fraction = Field(0.5, description="Wanders if anything else is nearer than this share of the range.")
        repulsion: Fraction = Field(0.1, description="Turns away from neighbours nearer than this.")
        attraction: Fraction = Field(0.8, description="Turns toward them if the nearest is further than this.")
        turn: Fraction = Field(1 / 3, description="How hard, as a share of the top turn rate.")

    def act(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        params, rays = self.params, readings[self.params.sensor]
        clear, neighbour = rays[:, :, DISTANCE] / self.rays.range, rays[:, :, KIND] == ROBOT
        nearest = np.where(neighbour, clear, np.inf).min(axis=1)
        toward = np.sign((neighbour * clear * np.sin(self.rays.angles)).sum(axis=1))
        mismatch = (neighbour * rays[:, :, HEADING]).sum(axis=1) / np.maximum(neighbour.sum(axis=1), 1)
        aligning = np.clip(mismatch / (params.turn * self.top_turn * self.dt + 1e-12), -1, 1)
        # Dead ahead or behind there is no side to turn from, so it turns left.
        away = np.where(toward == 0, 1, -toward)
        turn = params.turn * np.select(
            [nearest < params.repulsion, nearest > params.attraction], [away, toward], aligning
        )

        walled = np.where(neighbour, 1, clear).min(axis=1) < params.wall
        wander_speed, wander_turn = self.wandering(clear)
        kicked, kick = self.rng.random(len(clear)) < 0.2, self.rng.uniform(-1, 1, len(clear))
        return self.moving(
            np.where(walled, wander_speed, 1), np.where(walled, np.where(kicked, kick, wander_turn), turn)
        )
