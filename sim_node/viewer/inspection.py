"""The selected body: its state, its readings and its rays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sim_node.core.model import GroupModel
from sim_node.sensors.route import Route
from sim_node.simulation.engine import Engine
from sim_node.viewer.rays import Rays, rays_of

# Steps for which a body's place is kept, so that a slow sensor's rays start where they were cast.
REMEMBERED_STEPS = 500


@dataclass(frozen=True)
class Inspection:
    name: str
    group: GroupModel
    row: int
    twist: np.ndarray  # (3,) m/s, m/s, rad/s, body frame
    readings: dict[str, np.ndarray | None] = field(default_factory=dict)  # None where it was not recorded
    rays: list[Rays] = field(default_factory=list)
    routes: list[np.ndarray] = field(default_factory=list)  # each (k, 2) m, map frame: the waypoints still ahead


class Inspector:
    """Good for as long as the members stay the same and time goes forward."""

    def __init__(self) -> None:
        self.row: int | None = None
        self._name = ""
        self._places: dict[int, tuple[float, ...]] = {}  # x, y, z and yaw, by tick

    def note(self, engine: Engine, name: str) -> None:
        world = engine.world
        if name != self._name:
            self._name, self.row, self._places = name, None, {}
            if name and world.model.has(name):
                group, index = world.model.find(name)
                self.row = group.rows.start + index
        if self.row is None:
            return
        x, y, yaw = world.bodies.pose[self.row].tolist()
        place = x, y, float(world.bodies.z[self.row]), yaw
        # Another place at the same tick is a teleport, after which sensors look again.
        if self._places.setdefault(world.clock.tick, place) != place:
            self._places = {world.clock.tick: place}
        if len(self._places) > REMEMBERED_STEPS:
            del self._places[next(iter(self._places))]

    def inspect(self, engine: Engine, has_readings: Callable[[str, str], bool]) -> Inspection | None:
        """Call `note` first."""
        if self.row is None:
            return None
        world = engine.world
        group, index = world.model.find(self._name)
        found = Inspection(self._name, group, self.row, world.bodies.twist[self.row].copy())
        for name, sensor in engine.crews[group.name].sensors.items() if group.name in engine.crews else ():
            found.readings[name] = None
            if not has_readings(group.name, name):
                continue
            reading = found.readings[name] = np.array(sensor.read_rows(np.array([index]))[0])
            place = self._places.get(int(sensor.output.tick[index]), self._places[world.clock.tick])
            if rays := rays_of(sensor, reading, np.array(place)):
                found.rays.append(rays)
            # Without a route yet, asking for the path would choose one.
            if isinstance(sensor, Route) and sensor.state.route[index] >= 0 and not sensor.state.done[index]:
                found.routes.append(sensor.path_of(index))
        return found
