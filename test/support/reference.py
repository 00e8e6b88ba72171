"""Slow and obvious geometry, to check the kernels against."""

import numpy as np
import shapely


def cell_edges(solid, resolution=1.0, origin=(0.0, 0.0, 0.0)):
    """(m, 4) all four sides of every solid cell, and the edge of the grid."""
    rows, columns = solid.shape
    boxes = [(c, r, c + 1, r + 1) for r, c in zip(*np.nonzero(solid))] + [(0, 0, columns, rows)]
    edges = np.concatenate([ring_edges([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]) for x0, y0, x1, y1 in boxes])
    return placed(edges.reshape(-1, 2) * resolution, origin).reshape(-1, 4)


def ring_edges(corners):
    corners = np.asarray(corners, float)
    return np.hstack([corners, np.roll(corners, -1, axis=0)])


def placed(points, pose):
    moved = (np.asarray(points, float) @ [1, 1j]) * np.exp(1j * pose[2]) + complex(*pose[:2])
    return np.column_stack([moved.real, moved.imag])


def cast(origin, angle, segments, discs=()):
    """The distance along one ray to the first segment (m, 4) or disc (x, y, radius)."""
    direction = np.array([np.cos(angle), np.sin(angle)])
    start, along = segments[:, :2] - origin, segments[:, 2:] - segments[:, :2]
    with np.errstate(all="ignore"):
        crossing = direction[0] * along[:, 1] - direction[1] * along[:, 0]
        distance = (start[:, 0] * along[:, 1] - start[:, 1] * along[:, 0]) / crossing
        share = (start[:, 0] * direction[1] - start[:, 1] * direction[0]) / crossing
    hits = list(distance[(np.abs(crossing) > 1e-12) & (distance >= 0) & (share >= -1e-9) & (share <= 1 + 1e-9)])
    for x, y, radius in discs:
        offset = np.array([x, y]) - origin
        middle = offset @ direction
        half_chord_squared = radius**2 - offset @ offset + middle**2
        if half_chord_squared >= 0 and middle > 0:
            hits.append(middle - np.sqrt(half_chord_squared))
    return min(hits, default=np.inf)


def cores(simulation):
    """Each body as a shapely point or polygon, and the radius that rounds it."""
    world, found = simulation.engine.world, []
    for group in world.model.groups.values():
        for pose in world.bodies.pose[group.rows]:
            if len(group.body.polygon):
                found.append((shapely.Polygon(placed(group.body.polygon, pose)), 0.0))
            else:
                found.append((shapely.Point(pose[:2]), group.body.radius))
    return found


def deepest_overlaps(simulation, skin=1e-6):
    """How many bodies reach more than `skin` into a wall, and how many pairs into each other."""
    walls = shapely.MultiLineString(simulation.engine.world.map.walls.segments.reshape(-1, 2, 2).tolist())
    shrunk = [(core, radius - skin) if radius else (core.buffer(-skin), 1e-12) for core, radius in cores(simulation)]
    shapes, radii = np.array([core for core, _ in shrunk]), np.array([radius for _, radius in shrunk])
    # A copy, because shapely 2.1 fails on an array together with a view of it.
    between = shapely.distance(shapes[:, None].copy(), shapes) < radii[:, None] + radii
    return int((shapely.distance(shapes, walls) < radii).sum()), int(np.triu(between, 1).sum())
