"""Robots, objects and zones as rviz markers, in the map frame."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

from sim_node.core.model import OBJECT, Body, GroupModel
from sim_node.maps.tank import Tank
from sim_node.messages.cdr import Template, Writer
from sim_node.messages.names import MAP_FRAME
from sim_node.messages.stream import Stamps, Stream, pose_3d
from sim_node.world.world import World

SPHERE, CYLINDER, LINE_LIST, SPHERE_LIST, MESH, TRIANGLE_LIST = 2, 3, 5, 7, 10, 11
ADD, DELETE_ALL = 0, 3
RATE = 10.0
# rviz slows with each marker, so larger groups of discs are one list of spheres.
MOST_SEPARATE_MARKERS = 300
HEADING_COLOR, ZONE_COLOR, TANK_COLOR = (255, 255, 255), (22, 163, 74), (56, 189, 248)
AT_ORIGIN = (0, 0, 0, 0, 0, 0, 1)


def _marker(
    message: Writer,
    identity: tuple[str, int],
    shape: int,
    scale: Sequence[float],
    color: Sequence[int],
    member_of: str | None = None,
    points: np.ndarray | tuple[str, int] | None = None,
    action: int = ADD,
    model: str = "",
) -> None:
    """Append one marker. `points` is (p, 3), or a slot's name and length. A group's member has slots of its own."""
    message.header(MAP_FRAME).text(identity[0]).put("i", identity[1], shape, action)
    if member_of:
        message.slot(f"{member_of}/poses", "d", 7).put("d", *scale).slot(f"{member_of}/colors", "f", 4)
    else:
        message.put("d", *AT_ORIGIN, *scale).put("f", *(channel / 255 for channel in color), 1.0)
    message.put("i", 0, 0).put("B", False)
    if isinstance(points, tuple):
        message.put("I", points[1]).slot(points[0], "d", 3 * points[1])
    else:
        message.put("I", 0 if points is None else len(points)).put("d", *(() if points is None else points.ravel()))
    # No colours per point, texture or text.
    message.put("I", 0).text("").put("i", 0, 0).text("").text("").put("I", 0, 0)
    message.text("").text(model and f"file://{model}").text("").put("I", 0).put("B", bool(model))


def _solid(body: Body) -> np.ndarray:
    """(3 * triangles, 3) corners of a prism's or a cone's top and sides, about its middle height."""
    a, b = body.outline(), np.roll(body.outline(), -1, axis=0)
    taper = 0 if body.look == "cone" else 1
    low_a, low_b, top_a, top_b, middle = (
        np.column_stack([corner, np.full(len(a), side * body.height / 2)])
        for corner, side in ((a, -1), (b, -1), (taper * a, 1), (taper * b, 1), (0 * a, 1))
    )
    return np.stack([middle, top_a, top_b, low_a, low_b, top_b, low_a, top_b, top_a], axis=1).reshape(-1, 3)


def _tank_edges(tank: Tank) -> np.ndarray:
    """(2 * lines, 3) the floor's and the surface's outlines, and some uprights."""
    ends = tank.walls.segments.reshape(-1, 2)
    posts = np.repeat(ends[:: 2 * max(1, len(ends) // 16)], 2, axis=0)
    heights = [np.zeros(len(ends)), np.full(len(ends), tank.depth), np.tile([0, tank.depth], len(posts) // 2)]
    return np.column_stack([np.vstack([ends, ends, posts]), np.concatenate(heights)])


def _as_spheres(group: GroupModel) -> bool:
    return group.count > MOST_SEPARATE_MARKERS and not len(group.body.polygon) and not group.body.static


class Markers(Stream):
    message_type = "visualization_msgs/msg/MarkerArray"
    topics = ("markers",)
    depth = 2

    def __init__(self, world: World, stamp_kind: str) -> None:
        self._world, self._stamp_kind = world, stamp_kind
        self._schedule = world.clock.at_rate(RATE)
        self._groups = [group for group in world.model.groups.values() if group.count]
        self._template: Template | None = None
        self._clearing = True

    def _lay_out(self, clearing: bool) -> Template:
        bodies = sum((1 if _as_spheres(group) else group.count) + (group.kind != OBJECT) for group in self._groups)
        tanks = [self._world.map] if isinstance(self._world.map, Tank) else []
        message = Writer().put("I", clearing + bodies + len(self._world.zones) + len(tanks))
        if clearing:
            _marker(message, ("", 0), CYLINDER, (1, 1, 1), ZONE_COLOR, action=DELETE_ALL)
        for tank in tanks:
            _marker(message, ("the tank", 0), LINE_LIST, (tank.depth / 150, 0, 0), TANK_COLOR, points=_tank_edges(tank))
        for group in self._groups:
            self._lay_out_group(message, group)
        for name, zone in self._world.zones.items():
            rings = [
                shapely.get_coordinates(ring) for ring in shapely.get_parts(shapely.boundary(shapely.buffer(zone, 0)))
            ]
            ends = np.concatenate([np.repeat(ring, 2, axis=0)[1:-1] for ring in rings])
            points = np.column_stack([ends, np.full(len(ends), 0.01)])
            _marker(message, (f"zones/{name}", 0), LINE_LIST, (0.03, 0, 0), ZONE_COLOR, points=points)
        return Template([message])

    def _lay_out_group(self, message: Writer, group: GroupModel) -> None:
        body, name = group.body, group.name
        size = (2 * body.radius, 2 * body.radius, body.height)
        if _as_spheres(group):
            _marker(message, (name, 0), SPHERE_LIST, size, body.color, points=(f"{name}/centres", group.count))
        else:
            shape, scale, points = SPHERE if body.look == "ball" else CYLINDER, size, None
            if body.model:
                shape, scale = MESH, (body.model_scale,) * 3
            elif len(body.polygon) or body.look == "cone":
                shape, scale, points = TRIANGLE_LIST, (1, 1, 1), _solid(body)
            for number in group.roster.numbers.tolist():
                _marker(message, (name, number), shape, scale, body.color, name, points, model=body.model or "")
        if group.kind != OBJECT:
            lines = (f"{name}/headings", 2 * group.count)
            _marker(
                message,
                (f"{name}/heading", 0),
                LINE_LIST,
                (body.inradius / 4, 0, 0),
                HEADING_COLOR,
                points=lines,
            )

    def due(self, tick: int) -> bool:
        return self._schedule.due(tick)

    def fill(self, stamps: Stamps) -> None:
        # The first message clears whatever a deleted body left in rviz.
        if self._clearing:
            self.template, self._clearing = self._lay_out(clearing=True), False
        else:
            self.template = self._template = self._template or self._lay_out(clearing=False)
        self.template.stamp(stamps.now(self._stamp_kind))
        for group in self._groups:
            pose, body = self._world.bodies.pose[group.rows], group.body
            poses = pose_3d(pose, self._world.bodies.z[group.rows] + body.height / 2)
            top = poses[:, :3] + (0, 0, body.height / 2 + 0.002)
            nose = top + body.inradius * np.column_stack([np.cos(pose[:, 2]), np.sin(pose[:, 2]), 0 * pose[:, 2]])
            # A model's origin is on the floor.
            self.template.fill(
                f"{group.name}/poses", pose_3d(pose, self._world.bodies.z[group.rows]) if body.model else poses
            )
            colors = self._world.bodies.color[group.rows] / 255
            self.template.fill(f"{group.name}/colors", np.column_stack([colors, self._world.drawn(group)]))
            self.template.fill(f"{group.name}/centres", poses[:, :3].ravel())
            self.template.fill(f"{group.name}/headings", np.hstack([top, nose]).ravel())
