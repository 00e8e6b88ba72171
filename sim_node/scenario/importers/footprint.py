"""The body that stands for a cloud of points."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely

from sim_node.scenario.importers.notes import rounded

MAX_CORNERS = 24
# An outline that comes this near to the circle round it is a disc.
ROUNDNESS = 0.97


def footprint(points: np.ndarray) -> dict[str, Any]:
    """A body's shape for (k, 2) points in the body frame. It is convex, and holds the origin."""
    reach = max(float(np.hypot(*points.T).max()), 0.01)
    hull = shapely.multipoints(
        np.vstack([points, 0.05 * reach * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])])
    ).convex_hull
    if hull.exterior.distance(shapely.Point(0, 0)) > ROUNDNESS * reach:
        return {"radius": rounded(reach)}
    outline, tolerance = hull.simplify(1e-4), 1e-4
    while len(outline.exterior.coords) > MAX_CORNERS + 1:
        outline = hull.simplify(tolerance := 1.5 * tolerance)
    # Rounding may dent it.
    return {"polygon": rounded(shapely.multipoints(rounded(outline.exterior.coords)).convex_hull.exterior.coords[:-1])}
