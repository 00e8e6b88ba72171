"""Pictures on walls and bodies, such as signs and ArUco tags."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from sim_node.core.params import File, NonNegative, Params, Pose, Size
from sim_node.maps.images import read_colors

MAX_PICTURES = 256


class Picture(NamedTuple):
    pixels: np.ndarray  # (rows, columns, 3) RGB, top row first
    pose: tuple[float, float, float]  # x and y of its middle, and the yaw that it faces
    z: float  # m, of its middle
    width: float  # m
    height: float


class PictureSettings(Params):
    image: File = Field(description="The image file that the picture shows.")
    pose: Pose = Field(description="The x and y of the picture's middle, and the yaw that it faces.")
    z: NonNegative = Field(
        description="The height of the picture's middle, in metres above the floor or above its body's bottom."
    )
    width: Size = Field(description="The picture's width, in metres. Its height follows from the image.")

    def read(self) -> Picture:
        image: Any = self.image
        pixels = read_colors(Path(image), image.files)
        return Picture(pixels, self.pose, self.z, self.width, self.width * pixels.shape[0] / pixels.shape[1])
