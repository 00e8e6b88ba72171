"""Notices bodies entering and leaving zones. It changes nothing, so it is no part of the state."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from sim_node.engine.world import World

# Events that nobody collects are forgotten beyond this many.
MAX_KEPT = 10_000


class ZoneEvent(NamedTuple):
    time: float
    type: str  # entry, when the first part of a body overlaps the zone, or exit, when the last part has left
    zone: str
    name: str


class ZoneMonitor:
    def __init__(self, world: World, zones: Sequence[str]) -> None:
        self._world, self.zones = world, zones
        self._inside: set[tuple[str, str]] = set()
        self._uncollected: collections.deque[ZoneEvent] = collections.deque(maxlen=MAX_KEPT)
        self.latest: list[ZoneEvent] = []  # of the last step

    def memory(self) -> tuple[list[tuple[str, str]], list[ZoneEvent]]:
        """Which zone holds which body, and the events that nobody has collected."""
        return sorted(self._inside), list(self._uncollected)

    def recall(self, inside: Sequence[tuple[str, str]], uncollected: Sequence[ZoneEvent]) -> None:
        self._inside = {(zone, name) for zone, name in inside if zone in self.zones}
        self._uncollected = collections.deque(uncollected, MAX_KEPT)

    def take(self) -> list[ZoneEvent]:
        return [self._uncollected.popleft() for _ in range(len(self._uncollected))]

    def update(self) -> None:
        if not self.zones:
            return
        inside = {(zone, name) for zone in self.zones for name in self._overlapping(self._world.zones[zone])}
        changes = [("exit", self._inside - inside), ("entry", inside - self._inside)]
        self.latest = [
            ZoneEvent(self._world.clock.time, kind, *pair) for kind, pairs in changes for pair in sorted(pairs)
        ]
        self._uncollected += self.latest
        self._inside = inside

    def _overlapping(self, zone: shapely.Geometry) -> list[str]:
        world = self._world
        pose, radius, (x0, y0, x1, y1) = world.bodies.pose, world.physics.shapes.radius, zone.bounds
        outside_by = np.maximum(
            np.maximum(x0 - pose[:, 0], pose[:, 0] - x1), np.maximum(y0 - pose[:, 1], pose[:, 1] - y1)
        )
        found = []
        for row in np.flatnonzero(outside_by <= radius).tolist():
            (x, y, yaw), (first, end) = pose[row], world.model.shapes.corner_range[row]
            corners = (world.model.shapes.corners[first:end] @ [1, 1j]) * np.exp(1j * yaw) + complex(x, y)
            core = (
                shapely.Polygon(np.column_stack([corners.real, corners.imag])) if end > first else shapely.Point(x, y)
            )
            if zone.distance(core) <= (0 if end > first else radius[row]):
                found.append(world.model.name_of(row))
        return found
