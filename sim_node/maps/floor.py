"""What the floor looks like: images that are stretched over the map, and painted zones."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from pydantic import Field

from sim_node.core.params import File, Params
from sim_node.maps.images import read_colors

WHITE = 255


class FloorSettings(Params):
    sensed: File | None = Field(None, description="The colours that ground sensors read; white if absent.")
    background: File | None = Field(None, description="Only drawn, under the sensed colours.")
    foreground: File | None = Field(None, description="Only drawn, over them and over the walls. White is clear.")


class Floor:
    def __init__(
        self,
        settings: FloorSettings,
        bounds: tuple[float, float, float, float],
        paint: Sequence[tuple[shapely.Geometry, tuple[int, int, int]]],
    ) -> None:
        self._bounds, self._paint = bounds, paint
        self._images = {layer: read_colors(Path(file), file.files) for layer, file in settings if file}
        for zone, _ in paint:
            shapely.prepare(zone)

    def colors(self, points: np.ndarray, layer: str = "sensed") -> np.ndarray:
        """(n, 3) red, green and blue from 0 to 255 at (n, 2) points in the map frame."""
        if layer in self._images:
            image, (x0, y0, x1, y1) = self._images[layer], self._bounds
            rows, columns = image.shape[:2]
            column = ((points[:, 0] - x0) * (columns / (x1 - x0))).astype(np.int64)
            row = ((y1 - points[:, 1]) * (rows / (y1 - y0))).astype(np.int64)
            colors = image.reshape(-1, 3).take(row.clip(0, rows - 1) * columns + column.clip(0, columns - 1), axis=0)
        else:
            colors = np.full((len(points), 3), WHITE, np.uint8)
        for zone, color in self._paint if layer == "sensed" else ():
            colors[shapely.intersects_xy(zone, points[:, 0], points[:, 1])] = color
        return colors
