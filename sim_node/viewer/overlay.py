"""Draws what is not a thing: trails, and the selected body's ring, rays and route."""

from __future__ import annotations

import numpy as np
import viser

from sim_node.viewer import meshes, palette
from sim_node.viewer.frame import Frame
from sim_node.viewer.nodes import Lines, add_mesh, dots

NOTHING = np.empty((0, 2, 3))
# The least radius of the selection's ring, as a share of the map.
LEAST_RING = 1 / 250


def _path(points: np.ndarray) -> np.ndarray:
    return np.stack([points[:-1], points[1:]], axis=1)


class Overlay:
    def __init__(self, scene: viser.SceneApi) -> None:
        self.shows_trails = self.shows_rays = True
        self._trails = Lines(scene, "trails", 1.6)
        self._rays, self._hits = Lines(scene, "rays", 0.7), Lines(scene, "hits", 4.0)
        self._ring, self._route = Lines(scene, "ring", 2.2), Lines(scene, "route", 1.6)
        # It is the grip for a body that is too small to take hold of.
        disc = meshes.plate(meshes.circle(1.0, 32), 0)
        self.halo = add_mesh(scene, "halo", disc, palette.CHOSEN, opacity=0.15, side="double", visible=False)

    def draw(self, frame: Frame) -> None:
        self._draw_trails(frame)
        self._draw_selection(frame)

    def _draw_trails(self, frame: Frame) -> None:
        if not (self.shows_trails and frame.trail.points):
            self._trails.draw(NOTHING, palette.FLOOR)
            return
        segments, rows, age = frame.trail.segments(frame.position, frame.model.shapes.radius)
        paleness = (0.35 + 0.65 * age)[:, None]
        colors = (1 - paleness) * frame.color[rows] + paleness * palette.GRID
        self._trails.draw(segments, np.repeat(colors[:, None], 2, axis=1))

    def _draw_selection(self, frame: Frame) -> None:
        selected, setting = frame.selected, frame.setting
        self.halo.visible = selected is not None
        if selected is None:
            for lines in (self._ring, self._route, self._rays, self._hits):
                lines.draw(NOTHING, palette.CHOSEN)
            return
        body, place = selected.group.body, frame.position[selected.row]
        radius = max(1.5 * body.radius, LEAST_RING * setting.extent)
        self.halo.position, self.halo.scale = place, radius
        ring = meshes.at_height(meshes.circle(radius, 32), 0) + place
        self._ring.draw(_path(np.vstack([ring, ring[:1]])), palette.CHOSEN)
        routes = [_path(meshes.at_height(np.vstack([place[:2], route]), 0)) for route in selected.routes]
        self._route.draw(np.concatenate([NOTHING, *routes]), palette.CHOSEN)
        fans = selected.rays if self.shows_rays else []
        above_floor = (0, 0, 0 if setting.is_tank else body.height / 2)
        self._rays.draw(np.concatenate([NOTHING, *(fan.segments for fan in fans)]) + above_floor, palette.RAY)
        hits = np.concatenate([NOTHING, *(fan.segments[fan.hit] for fan in fans)])[:, 1] + above_floor
        self._hits.draw(dots(hits, setting.lift), palette.HIT)
