"""The world that plug-ins live in."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from sim_node.core.clock import Clock
from sim_node.core.errors import InputError
from sim_node.core.model import Model
from sim_node.core.state import ALL_BODIES, State
from sim_node.core.streams import Streams
from sim_node.core.workers import Workers
from sim_node.kernels.gaps import gaps_around
from sim_node.maps.base import Map
from sim_node.physics.base import BODY_ARRAYS, Physics
from sim_node.world.scene import Scene

# Bodies may be put down touching; an overlap under this, in metres, is rounding.
TOLERANCE = 1e-7


def _physics_named(name: str) -> type[Physics]:
    if name == "kinematic":
        from sim_node.physics.kinematic import Kinematic

        return Kinematic
    from sim_node.physics.dynamic import Dynamic

    return Dynamic


def checked_pose(pose: Sequence[float]) -> tuple[float, float, float]:
    try:
        x, y, yaw = (float(value) for value in pose)
    except (TypeError, ValueError):
        raise InputError(f"a pose is [x, y, yaw], not {pose!r}.") from None
    if not math.isfinite(x + y + yaw):
        raise InputError(f"a pose holds finite numbers, not {[x, y, yaw]}.")
    return x, y, math.remainder(yaw, math.tau)


class World:
    def __init__(
        self, model: Model, map: Map, zones: Mapping[str, shapely.Geometry], seed: int, workers: Workers
    ) -> None:
        self.model, self.map, self.zones, self.workers = model, map, zones, workers
        self.clock = Clock(model.step)
        self.streams = Streams(seed)
        self.state = State()
        self.bodies = self.state.declare("bodies", BODY_ARRAYS, ALL_BODIES, model.body_count)
        self.physics = _physics_named(model.physics)(model, map.walls, self.bodies)
        self._scene: Scene | None = None

    def move(self) -> None:
        """Advance the bodies and the clock by one step."""
        self.physics.step()
        self.clock.tick += 1
        self._scene = None

    def scene(self) -> Scene:
        """The bodies as they stand now, frozen, for casting rays now or later."""
        if self._scene is None:
            self._scene = Scene(self.model.shapes, self.map.walls, self.bodies.pose.copy(), self.workers)
        return self._scene

    def gaps(self, row: int, within: float) -> tuple[float, np.ndarray]:
        """One body's gap in metres to the walls and to each body (n,), reading `within` at most."""
        to_bodies = np.empty(self.model.body_count)
        to_walls = gaps_around(self.model.shapes, self.bodies.pose, row, self.map.walls, within, to_bodies)
        return to_walls, to_bodies

    def obstacle(self, row: int, pose: tuple[float, float, float]) -> str | None:
        """Why a body could not stand at a pose, if it could not."""
        if not self.map.is_open(np.array([pose[:2]]))[0]:
            return "is inside a wall or off the map"
        kept = self.bodies.pose[row].copy()
        self.bodies.pose[row] = pose
        to_walls, to_bodies = self.gaps(row, 0.0)
        self.bodies.pose[row] = kept
        if to_walls < -TOLERANCE:
            return "overlaps a wall"
        if to_bodies.min() < -TOLERANCE:
            return f"overlaps {self.model.name_of(int(to_bodies.argmin()))}"
        return None

    def teleport(self, name: str, pose: Sequence[float]) -> None:
        """Put a robot or object down at rest. Only a static body may overlap something."""
        group, index = self.model.find(name)
        row, pose = group.rows.start + index, checked_pose(pose)
        if not group.body.static and (obstacle := self.obstacle(row, pose)):
            raise InputError(f"{name} at ({pose[0]:g}, {pose[1]:g}) {obstacle}. Choose a free place.")
        self.bodies.pose[row] = pose
        self.bodies.velocity[row] = self.bodies.twist[row] = 0
        self.physics.displaced()
        self._scene = None
