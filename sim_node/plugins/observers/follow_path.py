from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.state import Array
from sim_node.plugins.observers.motor import MotorObserver


class FollowPath(MotorObserver):
    """Moves static objects from waypoint to waypoint, without turning them. They push what they meet."""

    class Params(kinds.Params):
        waypoints: list[kinds.Point] = Field(
            min_length=1, description="The points to pass in turn, each as x and y in metres in the map frame."
        )
        speed: kinds.Speed = Field(0.5, gt=0, description="The speed at which the objects move, in m/s.")
        repeat: bool = Field(True, description="Whether they go on from the last waypoint to the first.")

    params: Params

    def arrays(self) -> Mapping[str, Array]:
        return {"reached": Array((), np.int64)}

    def move(self) -> None:
        params, reached = self.params, self.state.reached
        for index, (x, y, yaw) in enumerate(self.pose.tolist()):
            if params.repeat or reached[index] < len(params.waypoints):
                way = complex(*params.waypoints[reached[index] % len(params.waypoints)]) - complex(x, y)
                arrives = abs(way) <= params.speed * self.dt
                way *= 1 if arrives else params.speed * self.dt / abs(way)
                reached[index] += (
                    self.world.push_to(self.group.rows.start + index, (x + way.real, y + way.imag, yaw)) and arrives
                )
