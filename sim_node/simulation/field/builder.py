"""Adds walls, game objects, zones and robots to a running simulation."""

from __future__ import annotations

import copy
import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from sim_node.core.errors import InputError, suggest
from sim_node.simulation.api import Simulation
from sim_node.simulation.field.handles import ObjectHandle, RobotHandle, ZoneHandle

SHAPES = ("box", "ball", "cylinder", "cone")


class Field:
    """Every call takes effect at once, and returns a handle. Positions are x and y, and orientations are yaw."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation

    @classmethod
    def empty(cls, length: float = 10.0, width: float = 10.0, **settings: Any) -> Field:
        """A walled floor centred on the origin. `settings` are keys of a scenario."""
        floor = {"x_margin": [-length / 2, length / 2], "y_margin": [-width / 2, width / 2]}
        return cls(Simulation.load({"version": 1, "map": floor, **settings}))

    def description(self) -> dict[str, Any]:
        """The field as a scenario, to load or to save as YAML. A reset alone goes back to what was loaded."""
        return copy.deepcopy(self.simulation.scenario.description.data)

    def _free_name(self, name: str | None, stem: str) -> str:
        scenario, model = self.simulation.scenario, self.simulation.engine.world.model

        def is_taken(candidate: str) -> bool:
            return candidate in scenario.plans or candidate in scenario.zones or model.has(candidate)

        if name is not None and is_taken(name):
            raise InputError(f"the name '{name}' is taken. Choose another, or remove that first.")
        return name or next(itertools.filterfalse(is_taken, (f"{stem}{number}" for number in itertools.count())))

    def _add(self, section: str, name: str, pose: Sequence[float], body: Mapping[str, Any], **keys: Any) -> None:
        body = dict(body)
        if "model" in body:
            body["model"] = {"file": os.path.abspath(body["model"]), "scale": body.pop("scale", 1.0)}
        self.simulation.define(section, name, {"poses": [list(pose)], "names": [name], "body": body, **keys})

    def add_object(
        self,
        shape: str,
        position: Sequence[float],
        orientation: float = 0.0,
        half_extents: Sequence[float] = (0.1, 0.1, 0.1),
        name: str | None = None,
        **body: Any,
    ) -> ObjectHandle:
        """A box, ball, cylinder or cone. `body` takes a body's keys, such as static and mass, and model and scale."""
        if shape not in SHAPES:
            raise InputError(f"there is no shape '{shape}'. {suggest(shape, SHAPES)}")
        name = self._free_name(name, shape)
        self._add(
            "objects", name, [*position, orientation], {"look": shape, "half_extents": list(half_extents), **body}
        )
        return ObjectHandle(self.simulation, "objects", name)

    def add_wall(
        self,
        position: Sequence[float],
        orientation: float = 0.0,
        half_extents: Sequence[float] = (1.0, 0.05, 0.25),
        name: str | None = None,
        **body: Any,
    ) -> ObjectHandle:
        body = {"static": True, "friction": 1.0, "restitution": 1.0, "color": "#475569", **body}
        return self.add_object("box", position, orientation, half_extents, self._free_name(name, "wall"), **body)

    def add_zone(
        self,
        position: Sequence[float],
        orientation: float = 0.0,
        half_extents: Sequence[float] = (0.5, 0.5),
        name: str | None = None,
        color: str | None = None,
        ellipse: bool = False,
    ) -> ZoneHandle:
        """It reports entries and exits, and with a colour it paints the floor."""
        name = self._free_name(name, "zone")
        unit = shapely.Point(0, 0).buffer(1) if ellipse else shapely.box(-1, -1, 1, 1)
        shape = affinity.rotate(affinity.scale(unit, *half_extents[:2]), orientation, (0, 0), use_radians=True)
        corners = (shapely.get_coordinates(shape)[:-1] + np.asarray(position)).tolist()
        self.simulation.define("zones", name, {"polygon": corners, "color": color, "events": True})
        return ZoneHandle(self.simulation, name)

    def add_robot(
        self,
        position: Sequence[float],
        orientation: float = 0.0,
        half_extents: Sequence[float] = (0.2, 0.15, 0.08),
        name: str | None = None,
        **body: Any,
    ) -> RobotHandle:
        """A chassis of 5 kg unless told. Its handle adds wheels, sensors and a gripper."""
        name, chassis = self._free_name(name, "robot"), {"half_extents": list(half_extents), "mass": 5.0, **body}
        self._add("groups", name, [*position, orientation], chassis, drive={"type": "wheels", "wheels": []})
        return RobotHandle(self.simulation, "groups", name)

    def robot(self, name: str) -> RobotHandle:
        """The handle of a scenario's group of one robot."""
        if len(self.simulation.groups[name]) != 1:
            raise InputError(f"group '{name}' has {len(self.simulation.groups[name])} robots, and a handle needs one.")
        return RobotHandle(self.simulation, "groups", name)
