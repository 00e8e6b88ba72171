"""What the floor looks like: images that are stretched over the map, and painted zones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import shapely
from pydantic import Field

from sim_node.core.params import File, Params
from sim_node.maps.images import read_colors

WHITE = 255
TEXTURE_SIDE = 2048  # pixels, unless an image has more


class FloorSettings(Params):
    sensed: File | None = Field(
        None, description="An image of the colours that ground sensors read. The floor is white if absent."
    )
    background: File | None = Field(
        None, description="An image that is drawn under the sensed colours, and that ground sensors do not read."
    )
    foreground: File | None = Field(
        None, description="An image that is drawn over the floor and the walls, and not sensed. White is transparent."
    )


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

    @cached_property
    def texture(self) -> np.ndarray:
        """(rows, columns, 3) RGB of all the layers and zones over the map's bounds, top row first; empty if plain."""
        if not self._images and not self._paint:
            return np.empty((0, 0, 3), np.uint8)
        x0, y0, x1, y1 = self._bounds
        per_metre = TEXTURE_SIDE / max(x1 - x0, y1 - y0)
        size = max(round((x1 - x0) * per_metre), 1), max(round((y1 - y0) * per_metre), 1)
        size = max([size, *(image.shape[1::-1] for image in self._images.values())], key=math.prod)
        texture = np.full((*size[::-1], 3), WHITE, np.uint8)
        for layer in ("background", "sensed", "foreground"):
            if layer in self._images:
                image = cv2.resize(self._images[layer], size, interpolation=cv2.INTER_NEAREST)
                np.copyto(texture, image, where=image.min(axis=2, keepdims=True) < WHITE)
            for zone, color in self._paint if layer == "sensed" else ():
                rings = map(
                    shapely.get_coordinates,
                    shapely.get_rings(shapely.get_parts(zone.intersection(shapely.box(*self._bounds)).buffer(0))),
                )
                pixels = [(ring - (x0, y1)) * (size[0] / (x1 - x0), size[1] / (y0 - y1)) - 0.5 for ring in rings]
                # In sixteenths of a pixel. Pure white would be clear.
                cv2.fillPoly(
                    texture,
                    [np.rint(16 * each).astype(np.int32) for each in pixels],
                    (min(color[0], 254) if min(color) == WHITE else color[0], *color[1:]),
                    shift=4,
                )
        return texture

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
