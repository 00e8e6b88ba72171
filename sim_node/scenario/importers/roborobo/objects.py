"""Roborobo's physical objects and landmarks as groups of objects."""

from __future__ import annotations

import json
from typing import Any

from sim_node.core import limits
from sim_node.scenario.importers.roborobo.properties import Properties
from sim_node.scenario.importers.roborobo.units import Units

ROUND, ENERGY, GATE, SWITCH, MOVABLE = range(5)
NAMES = ("round", "energy", "gate", "switch", "movable")
ZONE = "object_area"


class _Object:
    """One object's keys, each with its fallback."""

    def __init__(self, properties: Properties, units: Units, index: int) -> None:
        self._properties, self._units, self.prefix = properties, units, f"physicalObject[{index}]."
        self.type = int(self._number("type", 0, 0, MOVABLE))

    def _key(self, name: str) -> str:
        fallbacks = {"energy": "gEnergyItemDefaultInit", "energyMode": "gEnergyItemDefaultMode"}
        fallbacks["visible"] = "gPhysicalObjectsVisible"
        own = self.prefix + name
        return (
            own
            if own in self._properties
            else fallbacks.get(name, f"gPhysicalObjectDefault{name[0].upper()}{name[1:]}")
        )

    def _number(self, name: str, default: float, least: float = 0, most: float = 1e9) -> float:
        return self._properties.number(self._key(name), default, least, most)

    def switch(self, name: str, default: bool) -> bool:
        return self._properties.switch(self._key(name), default)

    def pose(self) -> list[float] | None:
        x, y = (self._properties.number(self.prefix + axis, -1) for axis in "xy")
        return self._units.pose(x, y) if x >= 0 and y >= 0 else None

    def settings(self, opens: str | None) -> dict[str, Any]:
        metres = self._units.metres
        color = bytes(int(self._number(f"displayColor{name}", 160, 0, 255)) for name in ("Red", "Green", "Blue"))
        body: dict[str, Any] = {"color": f"#{color.hex()}", "static": True}
        item: dict[str, Any] = {"type": "item"}
        if self.type == GATE:
            body["box"] = [metres(self._number(f"solid_{side}", 16, 1)) for side in "wh"]
            if all(soft := [metres(self._number(f"soft_{side}", 22)) for side in "wh"]):
                item["footprint_box"] = soft
        else:
            body["radius"] = metres(max(self._number("radius", 6), 0.5))
            item["footprint"] = metres(self._number("footprintRadius", 10))
        if self.type == MOVABLE and self._properties.switch("gMovableObjects", False):
            body.update(static=False, mass=0.1, floor_friction=1.0)
        if not self.switch("visible", True):
            body["solid"] = False
        paints = self._properties.switch("sim.paint_ids", True) and (item.get("footprint") or item.get("footprint_box"))
        marks = [{**item, "type": "floor_mark", "ids": []}] if paints else []
        if self.type in (ROUND, MOVABLE):
            return {"body": body, "observers": marks}
        if self.type == ENERGY:
            mode = int(self._number("energyMode", 0, 0, 3))
            item["energy"] = 0 if mode == 3 else self._number("energy", 100)
            item["gives"] = ("all", "asked", "asked_and_regrows_sooner", "all")[mode]
        if (regrow := self._number("regrowTimeMax", -1, -1)) >= 0:
            item.update(regrow=self._units.seconds(regrow), overwrite=self.switch("overwrite", False))
            item.update({"relocate": True, "zone": ZONE} if self.switch("relocate", False) else {})
        return {"body": body, "observers": [{**item, **({"opens": opens} if opens else {})}, *marks]}


def physical_objects(properties: Properties, units: Units) -> dict[str, dict[str, Any]]:
    """Objects with equal settings share a group. Object i is named object_i."""
    count = properties.integer("gNbOfPhysicalObjects", 0, 0, limits.BODIES // 40)
    objects = [_Object(properties, units, index) for index in range(count)]
    groups: dict[str, dict[str, Any]] = {}
    names_by_settings: dict[str, str] = {}
    of_type = [0] * len(NAMES)
    # Those with a place go first, as a group's poses do.
    for index, each in sorted(enumerate(objects), key=lambda entry: entry[1].pose() is None):
        opens = None
        if each.type == SWITCH:
            target = properties.integer(f"{each.prefix}sendMessageTo", None, 0, count - 1)
            opens = None if objects[target].type in (ROUND, MOVABLE) else f"object_{target}"
        settings = each.settings(opens)
        name = names_by_settings.setdefault(json.dumps(settings), f"{NAMES[each.type]}{of_type[each.type] or ''}")
        of_type[each.type] += name not in groups
        group = groups.setdefault(name, {"count": 0, "poses": [], "names": [], "zone": ZONE, **settings})
        group["count"] += 1
        group["names"].append(f"object_{index}")
        for mark in (observer for observer in group["observers"] if observer["type"] == "floor_mark"):
            mark["ids"].append(index + properties.integer("gPhysicalObjectIndexStartOffset", 1, 0, 2**23))
        group["poses"] += filter(None, [each.pose()])
    return groups


def landmarks(properties: Properties, units: Units) -> dict[str, dict[str, Any]]:
    count = properties.integer("gNbOfLandmarks", 0, 0, 1000)
    placed = [index for index in range(count) if all(f"landmark[{index}].{axis}" in properties for axis in "xy")]
    poses = [units.pose(*(properties.number(f"landmark[{index}].{axis}") for axis in "xy")) for index in placed]
    body = {"radius": units.metres(properties.number("gLandmarkRadius", 10, 0.1)), "solid": False, "color": "#f59e0b"}
    return {"landmark": {"count": count, "poses": poses, "body": body}} if count else {}
