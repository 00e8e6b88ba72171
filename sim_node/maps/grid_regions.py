"""Chooses the start region of an image map, which seldom says what is indoors and what is paper around a drawing."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from sim_node.maps.base import Occupancy
from sim_node.maps.regions import LARGEST, RIVAL_AREA_SHARE, Region, StartRegion

# Narrower regions are taken for hollow walls and furniture. In metres, or if less, as a share of the shorter side.
MIN_WIDTH, MIN_WIDTH_SHARE = 0.6, 0.05
# A region with the first share of the image's border may be a margin; with the second, it surrounds all else.
MARGIN_BORDER_SHARE, SURROUNDING_BORDER_SHARE = 0.5, 0.9
# A building or a track has this share of all that is drawn, by bounding boxes. Obstacles in an arena have less.
MAIN_DRAWING_SHARE = 2 / 3
# It also spans this share of the image's width or height, and this share of it is floor.
MIN_DRAWING_SPAN, MIN_DRAWING_FLOOR_SHARE = 1 / 3, 0.5
# Only the largest regions are compared, because a noisy map has thousands.
MAX_REGIONS = 8
# A door is this many metres wide at most, and all of a building's doors are this share of its outline at most.
MAX_DOOR, MAX_OPEN_SHARE = 2.5, 0.1
# The floor behind them has this share of the box round all the walls.
MIN_INDOOR_SHARE = 0.4

AT_ORIGIN = "the enclosed region that holds the origin"
INDOORS = "the inside of a building that is not shut"
IN_DRAWING = "the largest region inside the drawing"
BETWEEN_OUTLINES = "the region between the drawing's outlines"


def distance_to_edge(mask: np.ndarray, precision: int) -> np.ndarray:
    """For (rows, columns) booleans, the distance in cells from each centre to the nearest centre outside."""
    return cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, precision)[1:-1, 1:-1]


def border_of(image: np.ndarray) -> np.ndarray:
    """(n,) the outermost cells of a (rows, columns) array."""
    return np.concatenate([image[0], image[-1], image[1:-1, 0], image[1:-1, -1]])


class GridRegion(Region):
    def __init__(self, grid: Occupancy, mask: np.ndarray, column: int, row: int) -> None:
        """`mask` is (rows, columns) booleans over the bounding box, whose lowest cell is at `column` and `row`."""
        self.grid, self.mask = grid, mask
        self.low = np.array([column, row])
        self.high = self.low + mask.shape[::-1]
        self.area = np.count_nonzero(mask) * grid.resolution**2

    def contains(self, points: np.ndarray) -> np.ndarray:
        cells = np.floor(self.grid.to_cells(points))
        in_box = ((cells >= self.low) & (cells < self.high)).all(axis=1)
        column, row = np.where(in_box[:, None], cells - self.low, 0).astype(np.int64).T
        return in_box & self.mask[row, column]

    @cached_property
    def widest_circle(self) -> tuple[float, float, float]:
        _, distance, _, cell = cv2.minMaxLoc(distance_to_edge(self.mask, cv2.DIST_MASK_3))
        x, y = self.grid.to_map(np.array([self.low + cell]) + 0.5)[0].tolist()
        return x, y, (distance - 0.5) * self.grid.resolution

    def cells_with_clearance(self, clearance: float) -> np.ndarray:
        """(n,) rising flat indices into the whole grid, of the cells that may have this many metres to the edge."""
        # No point of a cell is further from the edge than its centre is from the next centre outside.
        roomy = self.mask & (distance_to_edge(self.mask, cv2.DIST_MASK_PRECISE) >= clearance / self.grid.resolution)
        row, column = np.divmod(np.flatnonzero(roomy).astype(np.uint32), np.uint32(self.mask.shape[1]))
        return (row + np.uint32(self.low[1])) * np.uint32(self.grid.cells.shape[1]) + column + np.uint32(self.low[0])

    def surrounds(self, other: GridRegion) -> bool:
        """Judged by bounding boxes."""
        return bool((self.low < other.low).all() and (self.high > other.high).all())


def region_around(grid: Occupancy, floor: np.ndarray, column: int, row: int) -> GridRegion:
    """The part of the (rows, columns) booleans `floor` that is connected to one of its cells."""
    filled = floor.astype(np.uint8)
    x, y, width, height = cv2.floodFill(filled, np.zeros(np.add(floor.shape, 2), np.uint8), (column, row), (2,))[3]
    return GridRegion(grid, filled[y : y + height, x : x + width] == 2, x, y)


def find_indoors(
    grid: Occupancy, floor: np.ndarray, least_share: float = MIN_INDOOR_SHARE, least_gap: int = 1
) -> GridRegion | None:
    """The inside of a building that doors or cracks of `least_gap` cells in all join to the floor around it."""
    if border_of(floor).mean() < MARGIN_BORDER_SHARE or floor.all():
        return None
    # Outdoors is what a disc that fits through no door can sweep, coming from beyond the border.
    x, y, width, height = cv2.boundingRect((~floor).view(np.uint8))
    reach = min(MAX_DOOR / grid.resolution, min(width, height) / 2) / 2
    window, rim = np.s_[y : y + height, x : x + width], int(reach) + 2
    padded = np.pad(floor[window], rim, constant_values=True)
    roomy = (cv2.distanceTransform(padded.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) > reach).astype(np.uint8)
    cv2.floodFill(roomy, None, (0, 0), (2,))
    outdoors = cv2.distanceTransform((roomy != 2).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= reach + 0.5
    _, labels, stats, _ = cv2.connectedComponentsWithStats((padded & ~outdoors).view(np.uint8), connectivity=4)
    if len(stats) < 2:
        return None
    left, low, across, up, cells = stats[label := 1 + int(stats[1:, cv2.CC_STAT_AREA].argmax())].tolist()
    indoors = labels == label
    doors = np.count_nonzero(
        cv2.dilate(indoors.view(np.uint8), np.ones((3, 3), np.uint8)).view(np.bool_) & padded & outdoors
    )
    is_large = (
        cells >= least_share * width * height and max(up / len(floor), across / floor.shape[1]) >= MIN_DRAWING_SPAN
    )
    # The disc bulges into each door, by a half circle at most.
    if not (is_large and least_gap <= doors <= MAX_OPEN_SHARE * np.pi * (across + up)):
        return None
    return GridRegion(grid, indoors[low : low + up, left : left + across], x + left - rim, y + low - rim)


def choose_start_region(grid: Occupancy, floor: np.ndarray) -> StartRegion:
    """`floor` is (rows, columns) booleans, not all false. The largest region wins unless there is a reason."""
    regions = _Regions(grid, floor)
    largest, origin = regions.by_area[0], regions.at_origin()
    if origin and origin != largest and _origin_wins(regions, origin, largest):
        chosen, reason = origin, AT_ORIGIN
    else:
        chosen, reason = _inside_margin(regions, largest) or (largest, LARGEST)
    is_margin = regions.border_share[largest] >= MARGIN_BORDER_SHARE
    # A building's closed rooms are smaller than the rest of it, which its open door has joined to the margin.
    if (
        is_margin
        and reason != AT_ORIGIN
        and (indoors := find_indoors(grid, floor))
        and (chosen == largest or indoors.area > regions[chosen].area)
    ):
        return StartRegion(indoors, INDOORS, _outdoors(regions[largest], indoors))
    runner_up = _runner_up(regions, chosen, largest, origin)
    return StartRegion(regions[chosen], reason, regions[runner_up] if runner_up else None)


class _Regions:
    """The floor's connected parts, by label. Labels count from 1."""

    def __init__(self, grid: Occupancy, floor: np.ndarray) -> None:
        self._grid = grid
        count, self.labels, self._stats, _ = cv2.connectedComponentsWithStats(floor.view(np.uint8), connectivity=4)
        self.cell_counts = self._stats[:, cv2.CC_STAT_AREA]
        self.by_area: list[int] = (1 + np.argsort(-self.cell_counts[1:], kind="stable")[:MAX_REGIONS]).tolist()
        border = border_of(self.labels)
        self.border_share = np.bincount(border, minlength=count) / len(border)
        self._regions: dict[int, GridRegion] = {}

    def __getitem__(self, label: int) -> GridRegion:
        if label not in self._regions:
            x, y, width, height = self._stats[label, :4].tolist()
            self._regions[label] = GridRegion(self._grid, self.labels[y : y + height, x : x + width] == label, x, y)
        return self._regions[label]

    def is_wide(self, label: int) -> bool:
        shorter_side = min(self.labels.shape) * self._grid.resolution
        return 2 * self[label].widest_circle[2] >= min(MIN_WIDTH, MIN_WIDTH_SHARE * shorter_side)

    def is_room(self, label: int) -> bool:
        """Whether a region is enclosed and wide enough to drive in."""
        return not self.border_share[label] and self.is_wide(label)

    def at_origin(self) -> int | None:
        """The room that holds (0, 0), which on a saved map is where the mapping robot started."""
        column, row = np.floor(self._grid.to_cells(np.zeros((1, 2)))[0]).astype(np.int64).tolist()
        rows, columns = self.labels.shape
        label = int(self.labels[row, column]) if 0 <= row < rows and 0 <= column < columns else 0
        return label if label and (label == self.by_area[0] or self.is_room(label)) else None

    @cached_property
    def main_drawing(self) -> GridRegion | None:
        """What the largest region leaves out, if that is mostly one hollow shape and not scattered obstacles."""
        rest = self.labels != self.by_area[0]
        outlines, _ = cv2.findContours(rest.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes = np.array([cv2.boundingRect(outline) for outline in outlines], np.int64)
        sizes = boxes[:, 2] * boxes[:, 3]
        if sizes.max() < MAIN_DRAWING_SHARE * sizes.sum():
            return None
        x, y, width, height = boxes[sizes.argmax()].tolist()
        filled = np.zeros((height, width), np.uint8)
        cv2.drawContours(filled, [outlines[sizes.argmax()]], 0, (1,), cv2.FILLED, offset=(-x, -y))
        window = np.s_[y : y + height, x : x + width]
        shape = filled.view(bool) & rest[window]
        if np.count_nonzero(shape & (self.labels[window] > 0)) < MIN_DRAWING_FLOOR_SHARE * np.count_nonzero(shape):
            return None
        return GridRegion(self._grid, shape, x, y)


def _outdoors(whole: GridRegion, indoors: GridRegion) -> GridRegion | None:
    """The rest of a region, if that is the larger part, and so may have been meant."""
    if whole.area < 2 * indoors.area:
        return None
    mask, (x, y), (rows, columns) = whole.mask.copy(), indoors.low - whole.low, indoors.mask.shape
    mask[y : y + rows, x : x + columns] &= ~indoors.mask
    return GridRegion(whole.grid, mask, *whole.low)


def _origin_wins(regions: _Regions, origin: int, largest: int) -> bool:
    """The origin of a drawn map may fall anywhere, even in an obstacle, so it must agree with the map's shape."""
    border_share = regions.border_share[largest]
    if border_share >= SURROUNDING_BORDER_SHARE or regions[origin].surrounds(regions[largest]):
        return True
    # On a closely cropped track the margin falls into pieces, none of which reaches as far as the track.
    if border_share and regions[origin].mask.size > regions[largest].mask.size:
        return True
    drawing = regions.main_drawing if border_share >= MARGIN_BORDER_SHARE else None
    return drawing is not None and drawing.surrounds(regions[origin])


def _inside_margin(regions: _Regions, largest: int) -> tuple[int, str] | None:
    """If the largest region is only the paper around a building or a track: the floor of that, and the reason."""
    if regions.border_share[largest] < MARGIN_BORDER_SHARE:
        return None
    rooms = [label for label in regions.by_area[1:] if regions.is_room(label)]
    drawing = regions.main_drawing if rooms else None
    if drawing is None or np.divide(drawing.mask.shape, regions.labels.shape).max() < MIN_DRAWING_SPAN:
        return None
    rooms = [label for label in rooms if drawing.surrounds(regions[label])]
    for label in rooms[1:]:
        if regions[label].surrounds(regions[rooms[0]]):
            return label, BETWEEN_OUTLINES
    return (rooms[0], IN_DRAWING) if rooms else None


def _runner_up(regions: _Regions, chosen: int, largest: int, origin: int | None) -> int | None:
    """The region to offer in a warning, or None if the choice is plain."""
    if origin and origin != chosen:
        return origin
    if origin == largest:
        return None
    others = [label for label in regions.by_area if label != chosen]
    rivals = [label for label in others if regions.cell_counts[label] >= RIVAL_AREA_SHARE * regions.cell_counts[chosen]]
    if chosen != largest:
        return next((label for label in rivals if regions.is_room(label)), largest)
    if regions.border_share[chosen] >= SURROUNDING_BORDER_SHARE:
        return next((label for label in others if regions.is_room(label)), None)
    if not regions.border_share[chosen]:
        # What lies outside an enclosed floor is no rival to it.
        return next((label for label in rivals if regions.is_room(label)), None)
    return next((label for label in rivals if regions.is_wide(label)), None)
