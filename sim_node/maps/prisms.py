"""Walls with a bottom, a top and a colour."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

WALL_HEIGHT, WALL_COLOR = 2.0, (226, 220, 208)


class Prism(NamedTuple):
    segments: np.ndarray  # (m, 4) closed outlines in the map frame, with free space on their left
    bottom: float  # m
    top: float
    color: tuple[int, int, int]


def outlines_of(area: shapely.Geometry) -> np.ndarray:
    """(m, 4) segments with the area on their right."""
    # In normal form an outline runs clockwise, and a hole anticlockwise.
    parts = shapely.get_parts(shapely.normalize(shapely.buffer(area, 0)))
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(parts)]
    return np.concatenate([np.empty((0, 4)), *(np.hstack([ring[:-1], ring[1:]]) for ring in rings)])


def _x_at(segments: np.ndarray, y: np.ndarray) -> np.ndarray:
    ax, ay, bx, by = segments.T
    return ax + (y - ay) * (bx - ax) / (by - ay)


def filling(segments: np.ndarray) -> np.ndarray:
    """(n, 4, 2) trapezia that exactly cover what lies on the right of closed outlines, given as (m, 4) segments.

    Unlike a triangulation it needs no valid polygons, which the cells of an image seldom make.
    """
    segments = segments[segments[:, 1] != segments[:, 3]]
    levels = np.unique(segments[:, 1::2])
    first, last = np.searchsorted(levels, np.sort(segments[:, 1::2], axis=1)).T
    spans = last - first
    # One entry for each band between two levels that a segment crosses, sorted from left to right in its band.
    which = np.repeat(np.arange(len(segments)), spans)
    band = np.arange(len(which)) - np.repeat(np.cumsum(spans) - spans - first, spans)
    rises = (segments[:, 3] > segments[:, 1])[which]
    # The nudge keeps the two faces of a thin wall in order.
    x = _x_at(segments[which], (levels[band] + levels[band + 1]) / 2) - 1e-7 * rises
    order = np.lexsort([x, band])
    which, band, rises = which[order], band[order], rises[order]
    opens = np.flatnonzero(rises[:-1] & ~rises[1:] & (band[:-1] == band[1:]))
    if not len(opens):
        return np.empty((0, 4, 2))
    pieces = np.column_stack([which[opens], which[opens + 1], band[opens]])
    pieces = pieces[np.lexsort(pieces.T[::-1])]
    # Pieces between the same two segments in successive bands are one.
    breaks = (np.diff(pieces, axis=0) != (0, 0, 1)).any(axis=1)
    lowest, highest = pieces[np.append(True, breaks)], pieces[np.append(breaks, True)]
    left, right = segments[lowest[:, 0]], segments[lowest[:, 1]]
    low, high = levels[lowest[:, 2]], levels[highest[:, 2] + 1]
    corners = [(left, low), (right, low), (right, high), (left, high)]
    return np.stack([np.column_stack([_x_at(side, y), y]) for side, y in corners], axis=1)


def with_rim(segments: np.ndarray, width: float) -> np.ndarray:
    """The segments, and an outer face for the wall at the map's edge."""
    ends = segments.reshape(-1, 2)
    (x0, y0), (x1, y1) = ends.min(axis=0) - width, ends.max(axis=0) + width
    return np.vstack([segments, [[x0, y0, x0, y1], [x0, y1, x1, y1], [x1, y1, x1, y0], [x1, y0, x0, y0]]])


def sides(prism: Prism) -> np.ndarray:
    """(n, 4, 3) the corners of its upright faces, top and raised bottom, anticlockwise from outside."""
    a, b, level = prism.segments[:, :2], prism.segments[:, 2:], filling(prism.segments)
    low, high = prism.bottom, prism.top
    faces = [(np.stack([b, a, a, b], axis=1), [low, low, high, high]), (level, [high] * 4)]
    faces += [(level[:, ::-1], [low] * 4)] * (low > 0)
    return np.concatenate([np.dstack([corners, np.tile(z, (len(corners), 1))]) for corners, z in faces])
