"""The geometry of collisions and visuals as triangles."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import trimesh

from sim_node.core import limits
from sim_node.core.transforms import moved
from sim_node.io.files import DISK
from sim_node.scenario.importers.notes import Notes
from sim_node.scenario.links import LinkShape

SECTIONS = 32  # round a cylinder or a ball
THIN_WALL = 0.004  # m, of a surface that has no inside


def primitive(kind: str, size: Sequence[float]) -> trimesh.Trimesh:
    """`size` is its length, width and height, about its centre."""
    if kind == "box":
        mesh = trimesh.creation.box()
    elif kind == "sphere":
        mesh = trimesh.creation.uv_sphere(0.5, (SECTIONS // 2 + 1, SECTIONS // 2))
    elif kind == "cone":
        mesh = trimesh.creation.cone(0.5, 1, SECTIONS).apply_translation((0, 0, -0.5))
    else:
        mesh = trimesh.creation.cylinder(0.5, 1, SECTIONS)
    return trimesh.Trimesh(mesh.vertices * size, mesh.faces, process=False)


def unit_of(content: bytes, path: Path) -> float:
    """Metres. Only COLLADA has one. Its up axis is passed over, as it is in Gazebo and rviz."""
    found = path.suffix.lower() == ".dae" and re.search(rb"""<unit\s[^>]*meter=["']([\d.eE+-]+)""", content)
    return float(found[1]) if found else 1.0


def _read_mesh(path: Path, submesh: str) -> trimesh.Trimesh:
    content = DISK.read_bytes(path, limits.MODEL_BYTES)
    scene: Any = trimesh.load(io.BytesIO(content), path.suffix[1:].lower(), force="scene", skip_materials=True)
    parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh) and len(part.faces)]
    # Exporters decorate the names, so a submesh that is not found stands for the whole.
    parts = [part for part in parts if submesh and submesh in str(part.metadata.get("name"))] or parts
    triangles = np.concatenate([part.triangles for part in parts]) * unit_of(content, path)
    if not (np.abs(triangles) <= limits.METRES).all():
        raise ValueError("its corners are not finite")
    return trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles))


class Meshes:
    """Each file is read once. One that is missing or unreadable is a warning."""

    def __init__(self, notes: Notes) -> None:
        self._notes, self._read = notes, dict[tuple[Path, str], trimesh.Trimesh | None]()

    def of(self, shape: LinkShape) -> trimesh.Trimesh | None:
        """In the frame in which the shape has its pose."""
        mesh = self._from_file(shape) if shape.kind == "mesh" else primitive(shape.kind, (1, 1, 1))
        return mesh and trimesh.Trimesh(moved(shape.pose, mesh.vertices * shape.size), mesh.faces, process=False)

    def points(self, shapes: Iterable[LinkShape]) -> np.ndarray:
        """(k, 3) the corners of them all."""
        return np.concatenate([np.empty((0, 3)), *(mesh.vertices for mesh in map(self.of, shapes) if mesh)])

    def _from_file(self, shape: LinkShape) -> trimesh.Trimesh | None:
        if shape.path is None:
            self._notes.warnings.append(f"the mesh {shape.uri} is not found, so nothing collides with it")
            return None
        if (key := (shape.path, shape.submesh)) not in self._read:
            try:
                self._read[key] = _read_mesh(*key)
            except Exception as error:  # each of trimesh's readers fails in its own way
                self._read[key] = None
                self._notes.warnings.append(f"the mesh {shape.path} cannot be read ({error})")
        return self._read[key]


def section(mesh: trimesh.Trimesh, low: float, high: float, is_convex: bool) -> shapely.Geometry:
    """What of a mesh lies between two heights, seen from above."""
    heights = mesh.triangles[..., 2]
    starts = mesh.triangles[(heights.max(axis=1) > low) & (heights.min(axis=1) < high)]
    ends = np.roll(starts, -1, axis=1)
    rise = (ends - starts)[..., 2:]
    with np.errstate(all="ignore"):
        shares = [
            np.nan_to_num((np.clip(z[..., 2:], low, high) - starts[..., 2:]) / rise, posinf=0, neginf=0)
            for z in (starts, ends)
        ]
    # (t, 6, 3) where each edge enters and leaves the slice; those of an edge that misses it are stood in for.
    points = np.concatenate([starts + share.clip(0, 1) * (ends - starts) for share in shares], axis=1)
    is_in = (points[..., 2] >= low - 1e-9) & (points[..., 2] <= high + 1e-9)
    flat = np.where(is_in[..., None], points, points[np.arange(len(points)), is_in.argmax(axis=1)][:, None])[..., :2]
    if is_convex:
        return shapely.multipoints(flat.reshape(-1, 2)).convex_hull
    pieces = shapely.convex_hull(shapely.multipoints(flat.round(4)))
    is_area = shapely.area(pieces) > 1e-4 * shapely.length(pieces)
    areas = list(pieces[is_area])
    if mesh.is_watertight:
        cut = trimesh.intersections.mesh_plane(mesh, (0, 0, 1), (0, 0, low + 1e-6))[..., :2].round(4)
        areas += [shapely.build_area(shapely.union_all(shapely.linestrings(cut), grid_size=1e-4))] if len(cut) else []
    solid = shapely.union_all(areas, grid_size=1e-4)
    # Upright faces are slivers or lines from above, and are walls of their own where they bound no area.
    shapely.prepare(covered := solid.buffer(1e-3))
    upright = pieces[~is_area & ~shapely.covers(covered, pieces)]
    thin = shapely.union_all(shapely.buffer(upright, THIN_WALL / 2, cap_style="square", join_style="mitre"))
    return shapely.union_all([solid, thin]).simplify(1e-3)
