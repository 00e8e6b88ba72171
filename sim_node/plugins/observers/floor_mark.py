from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import SettingError
from sim_node.core.model import GroupModel
from sim_node.plugins.observers.base import Observer


class FloorMark(Observer):
    """Paints each object's id on the floor round it, for ground sensors, as red * 65536 + green * 256 + blue.

    The mark moves with its object, and goes while an item is away.
    """

    class Params(kinds.Params):
        footprint: kinds.NonNegative = Field(0.0, description="The radius of the mark, in metres.")
        footprint_box: tuple[kinds.Size, kinds.Size] | None = Field(
            None, description="The length and width of a rectangular mark, in metres, in place of `footprint`."
        )
        ids: list[Annotated[kinds.Count, Field(lt=2**24)]] = Field(
            default_factory=list,
            description="The ids of the first members. Any other member's id is its own number plus 1.",
        )

    params: Params
    group: GroupModel

    def setup(self) -> None:
        if self.group is None:
            raise SettingError((), "paints round objects. List it under their `observers`.")
        box, given = self.params.footprint_box, dict(enumerate(self.params.ids))
        self._reach = float(np.hypot(*box)) / 2 if box else self.params.footprint
        if not self._reach:
            raise SettingError(("footprint",), "is missing. Give the mark's radius in metres.")
        ids = np.array([given.get(number, number + 1) for number in self.group.roster.numbers.tolist()], np.int64)
        self._colors = (ids[:, None] >> [16, 8, 0] & 255).astype(np.uint8)
        self.world.floor_marks.append(self._paint)

    def _paint(self, sensing: slice, points: np.ndarray, colors: np.ndarray) -> None:
        """Change the colors (n, 3) that the bodies in `sensing` see at points (n, 2), in the map frame."""
        bodies = self.world.bodies
        furthest = float(np.hypot(*(points - bodies.pose[sensing, :2]).T).max(initial=0))
        marks, robots = self.world.scene().near(self.group.rows, self._reach + furthest).T
        wanted = (
            (sensing.start <= robots) & (robots < sensing.stop) & (bodies.solid[marks] | (not self.group.body.solid))
        )
        marks, robots = marks[wanted], robots[wanted] - sensing.start
        offset = (points[robots] - bodies.pose[marks, :2]) @ [1, 1j] * np.exp(-1j * bodies.pose[marks, 2])
        if box := self.params.footprint_box:
            is_on = (np.abs(offset.real) <= box[0] / 2) & (np.abs(offset.imag) <= box[1] / 2)
        else:
            is_on = np.abs(offset) <= self._reach
        colors[robots[is_on]] = self._colors[marks[is_on] - self.group.rows.start]
