"""A map's wall segments as solid walls."""

from __future__ import annotations

import numpy as np

from sim_node.frontends.viewer.meshes import Mesh, at_height, joined, quads, uprights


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


def wall_mesh(segments: np.ndarray, low: float, high: float) -> Mesh:
    """From (m, 4) closed outlines with free space on their left."""
    return joined(uprights(segments.reshape(-1, 2, 2)[:, ::-1], low, high), quads(at_height(filling(segments), high)))


def thin_walls(segments: np.ndarray) -> np.ndarray:
    """(n, 2, 2) the walls without thickness, which are given once for each face."""
    known = {tuple(segment) for segment in segments.tolist()}
    return np.array([each for each in known if each[:2] < each[2:] and each[2:] + each[:2] in known]).reshape(-1, 2, 2)
