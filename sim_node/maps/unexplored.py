"""Finds the grey that a mapping tool left unexplored, where a map's thresholds make it free."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sim_node.maps.grid_regions import border_of

# What ROS's map savers write for unknown cells. Under Humble's saved free_thresh of 0.25 it loads as free.
SAVED_UNKNOWN = 205
# Lighter pixels are the white of explored floor.
LIGHTEST_GREY = 240
# Levels by which JPEG or rescaling may lighten a flat grey.
NOISE = 6
# A grey of another level is the background if it has this share of the image's border.
BACKGROUND_BORDER_SHARE = 0.5
# Explored floor ends at walls for at least this share of its outline. White paint on a grey floor does not.
MIN_WALLED_SHARE = 0.2
# With less white than this beside the grey, the grey is the floor and the white is specks.
MIN_WHITE_SHARE = 0.0005


@dataclass(frozen=True)
class UnexploredGrey:
    level: int  # 0 to 255, after `negate`
    cells: np.ndarray  # (rows, columns) booleans, laid out as the grid is
    share: float  # of all the cells that the thresholds make free


def find_unexplored_grey(brightness: np.ndarray, free: np.ndarray) -> UnexploredGrey | None:
    """`brightness` is (rows, columns) uint8 with white as free, and `free` says which cells the thresholds free."""
    greys = free & (brightness <= LIGHTEST_GREY)
    if not greys.any():
        return None
    counts = cv2.calcHist([brightness], [0], free.view(np.uint8), [256], [0, 256]).ravel().astype(np.float64)
    grey_count, white_count = counts[: LIGHTEST_GREY + 1].sum(), counts[LIGHTEST_GREY + 1 :].sum()
    if white_count < MIN_WHITE_SHARE * grey_count:
        return None
    # Smoothed lines have every grey, this one among them; a saver's unknown cells are most of the grey.
    is_saved = counts[SAVED_UNKNOWN] > grey_count / 2
    level = SAVED_UNKNOWN if is_saved else int(counts[: LIGHTEST_GREY + 1].argmax())
    cells = greys & (brightness <= level + NOISE)
    if not is_saved and not _is_background(cells, free & ~greys, free):
        return None
    return UnexploredGrey(level, cells, np.count_nonzero(cells) / counts.sum())


def _is_background(grey: np.ndarray, white: np.ndarray, free: np.ndarray) -> bool:
    """Whether a grey lies around a white floor that walls bound. All are (rows, columns) booleans."""
    if border_of(grey).mean() < BACKGROUND_BORDER_SHARE:
        return False
    # Two cells wide, to reach across the blur beside a wall.
    reach = np.ones((5, 5), np.uint8)
    outline = white & cv2.dilate((grey | ~free).view(np.uint8), reach).view(bool)
    walled = white & cv2.dilate((~free).view(np.uint8), reach).view(bool)
    return bool(np.count_nonzero(walled) > MIN_WALLED_SHARE * np.count_nonzero(outline))
