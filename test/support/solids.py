"""A slow 3D ray caster. Each solid is convex, and gives the stretch of each ray that lies in it."""

import numpy as np


def _between_planes(origin, rays, normals, offsets):
    """Where normal . point <= offset for all of them."""
    gains, room = rays @ np.transpose(normals), np.array(offsets) - np.array(normals) @ origin
    with np.errstate(all="ignore"):
        crossings = room / gains
    leaves = np.where(gains > 0, crossings, np.where((gains == 0) & (room < 0), -np.inf, np.inf))
    return np.where(gains < 0, crossings, -np.inf).max(axis=-1), leaves.min(axis=-1)


def _within(origin, rays, radius):
    a, b, c = (rays**2).sum(axis=-1), rays @ origin, origin @ origin - radius**2
    with np.errstate(all="ignore"):
        root = np.sqrt(b * b - a * c)
    return (-b - root) / a, (-b + root) / a


def prism(corners, bottom, top):
    corners = np.array(corners, float)
    along = np.roll(corners, -1, axis=0) - corners
    sides = np.column_stack([along[:, 1], -along[:, 0], 0 * along[:, 0]])
    offsets = [*(sides[:, :2] * corners).sum(axis=1), top, -bottom]
    return lambda origin, rays: _between_planes(origin, rays, [*sides, (0, 0, 1), (0, 0, -1)], offsets)


def ball(centre, radius):
    return lambda origin, rays: _within(origin - centre, rays, radius)


def cylinder(centre, radius, bottom, top):
    def stretch(origin, rays):
        level = _within(origin[:2] - centre, rays[..., :2], radius)
        upright = _between_planes(origin, rays, [(0, 0, 1), (0, 0, -1)], [top, -bottom])
        return np.maximum(level[0], upright[0]), np.minimum(level[1], upright[1])

    return stretch


def cast(origin, rays, solids):
    """For rays (..., 3) and (id, solid) pairs: ray lengths to what each meets first, and its id. The floor is -2."""
    with np.errstate(divide="ignore"):
        nearest = np.where(rays[..., 2] < 0, -origin[2] / rays[..., 2], np.inf)
    ids = np.where(np.isfinite(nearest), -2, -3)
    for own, solid in solids:
        enters, leaves = solid(origin, rays)
        hit = (enters > 0) & (enters < leaves) & (enters < nearest)
        nearest, ids = np.where(hit, enters, nearest), np.where(hit, own, ids)
    return nearest, ids
