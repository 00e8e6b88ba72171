"""Warnings about an image that loads, but probably not as its owner meant."""

from __future__ import annotations

import math

import numpy as np

from sim_node.maps.base import OCCUPIED, Occupancy
from sim_node.maps.grid_regions import MIN_WIDTH, border_of
from sim_node.maps.unexplored import UnexploredGrey

# Less of the free cells than this is only the insides of shelves and pillars.
NOTABLE_GREY_SHARE = 0.1
MOSTLY_WALL_SHARE = 2 / 3
# A floor that is cut out of a solid background has less than this share of the image's border.
OPEN_BORDER_SHARE = 0.1


def grey_warning(grey: UnexploredGrey | None, has_thresholds: bool) -> str | None:
    if grey is None or grey.share < NOTABLE_GREY_SHARE:
        return None
    found = f"the grey {grey.level}, which is {grey.share:.0%} of the free cells, looks unexplored"
    if not has_thresholds:
        return f"{found}, so no robot starts on it. If it is floor, set `map: {{inside: [x, y]}}` to a point on it."
    threshold = (math.ceil((255 - grey.level) * 1000 / 255) - 1) / 1000
    return (
        f"free_thresh: {found}. No robot starts on it, but it is free on /map, so Nav2 may plan across it. "
        f"Lower free_thresh to {threshold:g} to make it unknown."
    )


def mostly_wall_warning(grid: Occupancy, is_negated: bool) -> str | None:
    """Tracks and corridors on black are mostly wall too, but their floor is wide and enclosed."""
    is_open = grid.cells != OCCUPIED
    open_count = np.count_nonzero(is_open)
    wall_share = 1 - open_count / is_open.size
    if wall_share < MOSTLY_WALL_SHARE:
        return None
    outline = np.count_nonzero(is_open[1:] != is_open[:-1]) + np.count_nonzero(is_open[:, 1:] != is_open[:, :-1])
    mean_width = 2 * open_count / max(int(outline), 1) * grid.resolution
    if mean_width >= MIN_WIDTH and border_of(is_open).mean() < OPEN_BORDER_SHARE:
        return None
    other, same = ("false", "true") if is_negated else ("true", "false")
    return (
        f"is mostly wall ({wall_share:.0%} of its pixels). If its walls are the {'dark' if is_negated else 'light'} "
        f"pixels, set `map: {{negate: {other}}}` or add --set map.negate={other}. "
        f"If it is right as it is, set `negate: {same}` there."
    )
