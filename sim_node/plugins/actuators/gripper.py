from __future__ import annotations

import cmath
import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import SettingError
from sim_node.core.model import OBJECT
from sim_node.core.state import Array
from sim_node.plugins.actuators.base import Actuator

NOTHING = -1


class Gripper(Actuator):
    """Above 0.5 it closes, and holds the loose object that is between its jaws. What is held still meets walls."""

    class Params(kinds.Params):
        mount: kinds.Pose = Field(description="x, y and yaw of the middle of the jaws' root.")
        depth: kinds.Size = Field(0.15, description="m that the jaws reach forward.")
        width: kinds.Size = Field(0.25, description="m between the open jaws; a wider object does not fit.")
        close_time: kinds.NonNegative = Field(0.3, description="Seconds that closing takes.")

    @classmethod
    def describe_jaws(cls, params: Any) -> tuple[tuple[float, float, float], float, float]:
        return params.mount, params.depth, params.width

    def arrays(self) -> Mapping[str, Array]:
        return {
            "held": Array((2,), np.int64, NOTHING),  # its group and number, which outlast a spawn or delete
            "grasp": Array((3,)),  # its pose in the body frame
            "closing": Array(),  # seconds so far
        }

    def setup(self) -> None:
        if self.world.model.physics != "dynamic":
            raise SettingError(("type",), "carries loose objects, so it needs `physics: dynamic`.")
        self._jaws = shapely.box(0, -self.params.width / 2, self.params.depth, self.params.width / 2)
        model = self.world.model
        # Snapshots hold the group as a checksum of its name.
        groups = model.per_body([zlib.crc32(name.encode()) for name in model.groups])
        self._identities = np.column_stack([groups, model.identities[:, 1]])
        self._carried: list[tuple[int, int]] = []
        self.world.physics.pushers.append(self._carry)

    def act(self) -> None:
        state, closed = self.state, self.value[:, 0] > 0.5
        was_closing = state.closing <= self.params.close_time
        state.closing = np.where(closed, state.closing + self.dt, 0)
        state.held[~closed] = NOTHING
        for index in np.flatnonzero(was_closing & (state.closing > self.params.close_time)).tolist():
            self._grasp(index)
        self._carried = []
        for index in np.flatnonzero(state.held[:, 0] != NOTHING).tolist():
            rows = np.flatnonzero((self._identities == state.held[index]).all(axis=1))
            if len(rows) and abs(self._place_of(index, 0)[0] - self._position(rows[0])) < self.params.depth:
                self._carried.append((index, int(rows[0])))
            else:  # deleted, or torn out of the jaws
                state.held[index] = NOTHING

    def _position(self, row: int) -> complex:
        return complex(*self.world.bodies.pose[row, :2])

    def _grasp(self, index: int) -> None:
        world, own, (x, y, facing) = self.world, self.group.rows.start + index, self.params.mount
        shapes, yaw = world.model.shapes, world.bodies.pose[own, 2]
        taken = [tuple(held) for gripper in world.plugins_of(Gripper) for held in gripper.state.held.tolist()]
        found = []
        for row in np.flatnonzero((shapes.kind == OBJECT) & (shapes.inverse_mass > 0)).tolist():
            on_body = (self._position(row) - self._position(own)) * cmath.exp(-1j * yaw)
            in_jaws = (on_body - complex(x, y)) * cmath.exp(-1j * facing)
            reached = self._jaws.distance(shapely.Point(in_jaws.real, in_jaws.imag)) < shapes.inradius[row]
            fits = abs(in_jaws.imag) + shapes.inradius[row] <= self.params.width / 2 and in_jaws.real > 0
            if reached and fits and tuple(self._identities[row].tolist()) not in taken:
                found.append((abs(in_jaws), row, on_body.real, on_body.imag))
        if found:
            _, row, along, aside = min(found)
            self.state.held[index] = self._identities[row]
            self.state.grasp[index] = along, aside, world.bodies.pose[row, 2] - yaw

    def _place_of(self, index: int, ahead: float) -> tuple[complex, float]:
        """Where the held object belongs, `ahead` seconds from now."""
        own, (along, aside, turn) = self.group.rows.start + index, self.state.grasp[index]
        x, y, yaw = self.world.bodies.pose[own] + ahead * self.world.bodies.velocity[own]
        return complex(x, y) + complex(along, aside) * cmath.exp(1j * yaw), yaw + turn

    def _carry(self, dt: float) -> None:
        bodies = self.world.bodies
        for index, row in self._carried:
            place, yaw = self._place_of(index, dt)
            shift = place - self._position(row)
            bodies.velocity[row] = (
                shift.real / dt,
                shift.imag / dt,
                math.remainder(yaw - bodies.pose[row, 2], math.tau) / dt,
            )
