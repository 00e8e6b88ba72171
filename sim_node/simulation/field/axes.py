"""From the FIRST simulator's axes, with y up and robots facing -z, to ours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


def from_first(
    position: Sequence[float], angle: float = 0.0, dimensions: Sequence[float] | None = None
) -> dict[str, Any]:
    """Arguments of `Field.add_...` for a FIRST position (x, z) or (x, y, z), angle and full (x, y, z) sizes."""
    converted: dict[str, Any] = {"position": (-position[-1], -position[0]), "orientation": -angle}
    if dimensions is not None:
        converted["half_extents"] = (dimensions[2] / 2, dimensions[0] / 2, dimensions[1] / 2)
    return converted
