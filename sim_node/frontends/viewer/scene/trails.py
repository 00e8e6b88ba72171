"""Where robots and people have lately been."""

from __future__ import annotations

import collections
from typing import NamedTuple

import numpy as np

from sim_node.core.model import OBJECT, PERSON, Model
from sim_node.simulation.view import WorldView

SPACING = 0.2  # simulated seconds between points
MAX_POINTS, MIN_POINTS, PERSON_POINTS = 150, 10, 15
# Points for all members of a group together. A group too large for the shortest trails has none.
GROUP_POINTS = 4000


class Trail(NamedTuple):
    rows: np.ndarray  # (k,) the bodies that have one
    lengths: np.ndarray  # (k,) the most points of each
    points: tuple[np.ndarray, ...]  # each (k, 3) m, map frame; newest first

    def segments(self, position: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(m, 2, 3) segments up to each body's present position, with each one's row and its age from 0 to 1."""
        path = np.stack([position[self.rows], *self.points])
        moves = np.linalg.norm(np.diff(path, axis=0), axis=2)
        padded = np.pad(moves, ((1, 1), (0, 0)))
        # A move much longer than those on either side is a teleport.
        is_jump = moves > 4 * np.maximum(padded[:-2], padded[2:]) + 2 * radius[self.rows]
        age, body = np.nonzero(~is_jump & (moves > 0) & (np.arange(len(moves))[:, None] < self.lengths))
        return np.stack([path[age, body], path[age + 1, body]], axis=1), self.rows[body], age / self.lengths[body]


def _lengths(model: Model) -> np.ndarray:
    """(n,) points in each body's trail."""
    lengths = []
    for group in model.groups.values():
        points = min(GROUP_POINTS // max(group.count, 1), PERSON_POINTS if group.kind == PERSON else MAX_POINTS)
        lengths.append(0 if group.kind == OBJECT or points < MIN_POINTS else points)
    return model.per_body(np.array(lengths, np.int64))


class Trails:
    """Good for as long as the members stay the same and time goes forward."""

    def __init__(self) -> None:
        self._selected: int | None = None
        self._rows = self._lengths = np.empty(0, np.int64)
        self._points: collections.deque[np.ndarray] = collections.deque()
        self._next_tick = self._spacing = 0

    def note(self, view: WorldView, selected: int | None) -> None:
        """The selected body has a trail whatever its group."""
        if not self._spacing or selected != self._selected:
            self._choose(view.model, selected)
            self._spacing = max(1, view.clock.ticks(SPACING))
        if view.clock.tick >= self._next_tick and len(self._rows):
            self._next_tick = view.clock.tick + self._spacing
            point = view.bodies.pose[self._rows]
            point[:, 2] = view.bodies.z[self._rows]
            self._points.appendleft(point)

    def _choose(self, model: Model, selected: int | None) -> None:
        lengths = _lengths(model)
        if selected is not None:
            lengths[selected] = MAX_POINTS
        rows = np.flatnonzero(lengths)
        if not np.array_equal(rows, self._rows):
            self._points.clear()
            self._next_tick = 0
        self._selected, self._rows, self._lengths = selected, rows, lengths[rows]
        longest = int(lengths.max(initial=0))
        self._points = collections.deque(list(self._points)[:longest], longest)

    def so_far(self) -> Trail:
        return Trail(self._rows, self._lengths, tuple(self._points))
