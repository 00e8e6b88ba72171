"""Names and trails for rviz, on topics of their own so that each can be switched off."""

from __future__ import annotations

import numpy as np

from sim_node.core.model import ROBOT, GroupModel
from sim_node.ros.messages import marker_array as kinds
from sim_node.ros.messages.marker_array import Marker, MarkerStream
from sim_node.ros.messages.markers import TRUTH_COLOR, is_estimated
from sim_node.ros.messages.stream import pose_3d
from sim_node.simulation.view import WorldView

# Of each group. More would hide the map, and slow rviz.
MAX_ANNOTATED = 50
NAME_COLOR, ZONE_NAME_COLOR = (255, 255, 255), (215, 220, 228)
TRAIL_POINTS = 100
# A move this many times longer than the body's speed explains was a teleport, and ends the trail.
JUMP = 3.0


class _Annotations(MarkerStream):
    def __init__(self, view: WorldView) -> None:
        super().__init__(view)
        self.groups = [group for group in self.groups if group.kind == ROBOT]
        x0, y0, x1, y1 = self.world.map.bounds
        self.extent = max(x1 - x0, y1 - y0)  # m, which rviz opens to fit

    def positions(self, group: GroupModel) -> np.ndarray:
        """(n, 3) m, map frame."""
        bodies = self.world.bodies
        return np.column_stack([bodies.pose[group.rows, :2], bodies.z[group.rows]])[:MAX_ANNOTATED]


class NameMarkers(_Annotations):
    topics = ("markers/names",)

    def markers(self) -> list[Marker]:
        size = (self.extent / 280, 0, self.extent / 70)
        # Maps often give one area several names; the first stands for all.
        zones = {zone.wkb: name for name, zone in reversed(list(self.world.zones.items()))}.values()
        markers = []
        for number, name in enumerate(list(zones)[:MAX_ANNOTATED]):
            middle = self.world.zones[name].representative_point()
            markers.append(
                Marker("zones", number, kinds.TEXT, size, ZONE_NAME_COLOR, (middle.x, middle.y, 0), text=name)
            )
        for group in self.groups:
            ending = " (truth)" if is_estimated(self.scenario, group) else ""
            markers += [
                Marker(group.name, number, kinds.TEXT, size, NAME_COLOR, group.name, text=name + ending)
                for number, name in enumerate(group.names[:MAX_ANNOTATED])
            ]
        return markers

    def fill_slots(self) -> None:
        for group in self.groups:
            # Clear of the body, both from above and from the side.
            place = np.add(self.positions(group), (0, group.body.radius + self.extent / 80, group.body.height))
            self.template.fill(group.name, pose_3d(place * (1, 1, 0), place[:, 2] + self.extent / 80))


class TrailMarkers(_Annotations):
    """Where each robot has been in the last 20 seconds that somebody watched."""

    topics = ("markers/trails",)
    rate = 5.0

    def __init__(self, view: WorldView) -> None:
        super().__init__(view)
        # (n, TRAIL_POINTS, 3) m, map frame, oldest first; and (n,) m driven by the latest.
        self._points = {each.name: self.positions(each)[:, None].repeat(TRAIL_POINTS, axis=1) for each in self.groups}
        self._driven = {each.name: self._distances(each) for each in self.groups}
        self._tick = self.world.clock.tick

    def _distances(self, group: GroupModel) -> np.ndarray:
        return self.world.bodies.travelled[group.rows][:MAX_ANNOTATED].copy()

    def markers(self) -> list[Marker]:
        width = (self.extent / 400, 0, 0)
        return [
            Marker(
                group.name,
                number,
                kinds.LINE_STRIP,
                width,
                TRUTH_COLOR if is_estimated(self.scenario, group) else group.body.color,
                (0, 0, 0.02),
                (group.name, TRAIL_POINTS),
                opacity=0.6,
            )
            for group in self.groups
            for number in range(min(group.count, MAX_ANNOTATED))
        ]

    def fill_slots(self) -> None:
        clock = self.world.clock
        was_unread, self._tick = clock.tick - self._tick > 2 * max(clock.ticks(1 / self.rate), 1), clock.tick
        for group in self.groups:
            points, now, driven = self._points[group.name], self.positions(group), self._distances(group)
            moved = np.linalg.norm((now - points[:, -1])[:, :2], axis=1)
            broken = was_unread | (moved > JUMP * (driven - self._driven[group.name]) + 1e-6)
            points[broken] = now[broken, None]
            points[:] = np.concatenate([points[:, 1:], now[:, None]], axis=1)
            self._driven[group.name] = driven
            self.template.fill(group.name, points.reshape(len(points), -1))
