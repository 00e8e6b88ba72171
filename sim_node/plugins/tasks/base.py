"""The contract of a task."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sim_node.core.state import Array, Arrays
from sim_node.plugins.sensors.base import Sensor

TASK_ARRAYS = {
    "route": Array((), np.int64, -1),  # an index into the routes that it declares
    "waypoint": Array((), np.int64),  # the next one; the goal comes after the last
    "goal": Array((2,)),  # m, map frame
    "done": Array((), np.bool_),
}


class Task(Sensor):
    """A sensor of the kind `task`. Front ends draw, publish and record its routes and these arrays."""

    def arrays(self) -> Mapping[str, Array]:
        return TASK_ARRAYS


def path_ahead(routes: Sequence[Any], state: Arrays, index: int) -> np.ndarray:
    """(k, 2) the waypoints that a robot has still to pass, and its goal, in the map frame. None if it has no route."""
    if not 0 <= (route := state.route[index]) < len(routes):
        return np.empty((0, 2))
    return np.vstack([np.reshape(routes[route], (-1, 2))[state.waypoint[index] :], state.goal[index]])
