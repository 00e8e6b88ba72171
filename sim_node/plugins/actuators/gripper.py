from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import shapely
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import SettingError
from sim_node.core.model import OBJECT
from sim_node.core.state import Array
from sim_node.engine.kernels.geometry.neighbours import walls_between
from sim_node.engine.physics.jaws import Grip
from sim_node.plugins.actuators.base import Actuator

if TYPE_CHECKING:
    from sim_node.engine.physics.dynamic import Dynamic

NOTHING = -1


class Gripper(Actuator):
    """Holds the loose object that is between its jaws, while its value is above 0.5.

    The jaws are solid. What they hold keeps its mass, drags on the floor, and still meets walls.
    """

    class Params(kinds.Params):
        mount: kinds.Pose = Field(
            description="The x, y and yaw on the body of the point midway between the roots of the jaws."
        )
        depth: kinds.Size = Field(0.15, description="How far the jaws reach forward, in metres.")
        width: kinds.Size = Field(
            0.25, description="The gap between the open jaws, in metres. A wider object does not fit."
        )
        close_time: kinds.NonNegative = Field(0.3, description="The time that closing takes, in seconds.")
        grip_force: kinds.Positive | None = Field(
            None, description="The force at which a held object slips, in newtons. It never slips if absent."
        )

    params: Params

    @classmethod
    def describe_jaws(cls, params: Params) -> tuple[tuple[float, float, float], float, float]:
        return params.mount, params.depth, params.width

    feeds_physics = True

    def arrays(self) -> Mapping[str, Array]:
        return {
            "held": Array((2,), np.int64, NOTHING),  # its group and number, which outlast a spawn or delete
            "grasp": Array((3,)),  # its pose in the body frame
            "closing": Array(),  # seconds so far
        }

    def setup(self) -> None:
        if self.world.model.physics != "dynamic":
            raise SettingError(("type",), "carries loose objects, so it needs `physics: dynamic`.")
        self._physics = cast("Dynamic", self.world.physics)
        self._physics.add_jaws(self.group.name, *self.describe_jaws(self.params))
        model = self.world.model
        # Snapshots hold the group as a checksum of its name.
        groups = model.per_body([zlib.crc32(name.encode()) for name in model.groups])
        self._identities = np.column_stack([groups, model.identities[:, 1]])

    @cached_property
    def _rows(self) -> dict[tuple[int, ...], int]:
        return {tuple(identity): row for row, identity in enumerate(self._identities.tolist())}

    def act(self) -> None:
        state, closed = self.state, self.value[:, 0] > 0.5
        was_closing = state.closing <= self.params.close_time
        state.closing = np.where(closed, state.closing + self.dt, 0)
        state.held[~closed] = NOTHING
        if (closing := was_closing & (state.closing > self.params.close_time)).any():
            self._grasp(closing)
        grips = []
        for index in np.flatnonzero(state.held[:, 0] != NOTHING).tolist():
            own, row = self.group.rows.start + index, self._rows.get(tuple(state.held[index].tolist()))
            x, y, yaw = state.grasp[index].tolist()
            if row is not None and abs(self._seen_from(own, row) - complex(x, y)) < self.params.depth:
                grips.append(Grip(own, row, (x, y, yaw), self.params.grip_force or math.inf))
            else:  # deleted, or torn out of the jaws
                state.held[index] = NOTHING
        self._physics.set_grips(self.path, grips)

    def _seen_from(self, own: Any, rows: Any) -> Any:
        """Where bodies are in the frames of others, as complex numbers."""
        pose = self.world.bodies.pose
        return (pose[rows, :2] - pose[own, :2]) @ [1, 1j] * np.exp(-1j * pose[own, 2])

    def _grasp(self, closing: np.ndarray) -> None:
        """Each of the (n,) closing grippers takes the nearest free object that fits between its jaws."""
        world, first, (x, y, facing) = self.world, self.group.rows.start, self.params.mount
        shapes, pose, depth, width = world.model.shapes, world.bodies.pose, self.params.depth, self.params.width
        own, rows = world.scene().near(self.group.rows, math.hypot(x, y) + depth + width).T
        on_body = self._seen_from(own, rows)
        in_jaws, inradius = (on_body - complex(x, y)) * np.exp(-1j * facing), shapes.inradius[rows]
        fits = (np.abs(in_jaws.imag) + inradius <= width / 2) & (in_jaws.real > 0) & (in_jaws.real < depth + inradius)
        is_loose = (shapes.kind[rows] == OBJECT) & (shapes.inverse_mass[rows] > 0)
        found = np.flatnonzero(closing[own - first] & is_loose & fits)
        found = found[self._is_in_sight(pose[own[found], :2], pose[rows[found], :2])]
        taken = {tuple(held) for gripper in world.plugins_of(Gripper) for held in gripper.state.held.tolist()}
        for pair in found[np.lexsort((rows[found], np.abs(in_jaws[found]), own[found]))].tolist():
            index, identity = own[pair] - first, tuple(self._identities[rows[pair]].tolist())
            if self.state.held[index, 0] == NOTHING and identity not in taken:
                taken.add(identity)
                turn = pose[rows[pair], 2] - pose[own[pair], 2]
                self.state.held[index] = identity
                self.state.grasp[index] = on_body[pair].real, on_body[pair].imag, turn

    def _is_in_sight(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """(p,) whether no wall or static body lies between each of the (p, 2) points and its end."""
        world, blocked = self.world, np.empty(len(starts), np.bool_)
        walls_between(world.map.walls, starts, ends, blocked)
        cores, radii = world.outlines(np.flatnonzero((world.model.shapes.inverse_mass == 0) & world.bodies.solid))
        lines = shapely.linestrings(np.stack([starts, ends], axis=1))
        return ~blocked & ~shapely.dwithin(lines[:, None], cores, radii).any(axis=1)
