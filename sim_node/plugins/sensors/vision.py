from __future__ import annotations

import math
from typing import Literal

import numpy as np
from pydantic import Field

from sim_node.core.errors import SettingError
from sim_node.core.params import Count, NonNegative, Size
from sim_node.engine.kernels.sensors.vision import LEDS_PER_FISH, Eyes, see_leds, see_neighbours
from sim_node.engine.scene import Scene
from sim_node.maps.tank import Tank
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.base import RaySensor


class Vision(RaySensor):
    """A fish's view of the others, in its own frame.

    With the output `neighbours` it reads a row for each slot, nearest first. A row holds x, y, z, the relative heading,
    and the number of the neighbour's group, which is -1 in an empty slot. With the output `leds` it reads six rows for
    each slot, which hold unit vectors in a random order, and then zeros.
    """

    class Params(RaySensor.Params):
        output: Literal["neighbours", "leds"] = Field(
            "neighbours",
            description="Whether it reads the neighbours' positions, or the raw directions to their LEDs, without "
            "noise.",
        )
        slots: Count = Field(16, ge=1, le=10_000, description="The most fish that it reports.")
        range: Size | None = Field(
            3.0,
            description="The distance at which a neighbour is seen half of the time, in metres. With null there is no "
            "limit.",
        )
        blind_spot: NonNegative = Field(
            0.05,
            description="The width of the strip behind the fish that it cannot see, in metres. With 0 there is none.",
        )
        occlusion: NonNegative = Field(
            0.05,
            description="The radius within which one fish hides those behind it, in metres. With 0 nothing is hidden.",
        )
        noise: NonNegative = Field(
            0.1, description="The span of each coordinate's uniform error, as a share of the distance."
        )
        heading_noise: NonNegative = Field(0.0, description="The standard deviation of a heading's error, in radians.")
        reflections: bool = Field(True, description="Whether LEDs are also seen mirrored in the surface.")

    params: Params

    @classmethod
    def describe_output(cls, params: Params, robot: RobotInfo) -> SensorInfo:
        details = params.model_dump(include={"range", "blind_spot", "occlusion", "noise"})
        if params.output == "leds":
            return SensorInfo([*map(Column, "xyz")], "directions", LEDS_PER_FISH * params.slots, details=details)
        columns = [*(Column(axis, "m") for axis in "xyz"), Column("heading", "rad"), Column("group")]
        return SensorInfo(columns, "points", params.slots, details=details)

    def setup(self) -> None:
        params, tank, bodies = self.params, self.world.map, self.world.model.body_count
        if not isinstance(tank, Tank):
            raise SettingError(("type",), "sees fish. Set `physics: aquatic`, and give a `tank`.")
        surface = tank.depth if params.reflections else math.inf
        self._eyes = Eyes(
            params.range or math.inf, params.blind_spot, params.occlusion, params.noise, params.heading_noise, surface
        )
        self._working_space = np.empty(bodies, np.int64), np.empty((5, bodies))

    def sample(self) -> None:
        super().sample()
        self._z = self.world.bodies.z.copy()

    def _look(self, scene: Scene, tick: int, indices: np.ndarray, out: np.ndarray) -> None:
        see = see_neighbours if self.params.output == "neighbours" else see_leds
        keys, rows = self.robot_rng.at(tick).of(indices).keys(), self.group.rows.start + indices
        see(
            self._eyes,
            scene.pose,
            self._z,
            scene.grid,
            self.world.model.identities,
            rows,
            keys,
            *self._working_space,
            out,
        )

    def cast(self, scene: Scene, tick: int, out: np.ndarray) -> None:
        self._look(scene, tick, np.arange(len(out)), out)

    def read_rows(self, indices: np.ndarray) -> np.ndarray:
        if not self._waiting:
            return self.output.values[indices]
        out = np.empty((len(indices), *self.output.values.shape[1:]))
        self._look(*self._waiting, indices, out)
        return out
