"""What doors and moving obstacles share."""

from __future__ import annotations

from sim_node.core.errors import SettingError
from sim_node.core.model import OBJECT, GroupModel
from sim_node.plugins.observers.base import Observer


class MotorObserver(Observer):
    """Moves a group of static objects, by `world.push_to`."""

    group: GroupModel

    def setup(self) -> None:
        if self.group is None or self.group.kind != OBJECT or not self.group.body.static:
            raise SettingError((), "moves static objects. List it under their `observers`, and set `static: true`.")
        if self.world.has_motor[self.group.rows].any():
            raise SettingError((), "is the second that moves these objects. Keep one.")
        self.world.has_motor[self.group.rows] = True
        bodies, rows = self.world.bodies, self.group.rows
        self.pose, self._velocity = bodies.pose[rows], bodies.velocity[rows]

    def move(self) -> None:
        raise NotImplementedError

    def before_step(self) -> None:
        self._velocity.fill(0)
        self.move()
