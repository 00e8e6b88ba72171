"""Users' 3D models, as binary glTF that refers to nothing outside itself."""

from __future__ import annotations

import io
import logging
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh
from trimesh.visual.material import PBRMaterial

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.model import Body, GroupModel
from sim_node.core.transforms import inverse, transform
from sim_node.frontends.viewer.scene import palette
from sim_node.io.files import Files
from sim_node.scenario.compile import Scenario
from sim_node.scenario.importers.gazebo.shapes import primitive, unit_of
from sim_node.scenario.model_files import PARTS
from sim_node.scenario.plans import GroupSpec

log = logging.getLogger("sim")

REMEDY = "Export it as .glb."


class _Beside(dict):
    """The buffers, materials and textures that a model names, read from its folder."""

    def __init__(self, folder: Path, files: Files) -> None:
        super().__init__(folder=folder)
        self._folder, self._files = folder, files

    def __getitem__(self, name: str) -> bytes:
        path = self._folder / unquote(name.strip())
        if path.suffix.lower() not in PARTS:
            raise InputError(f"{path}: a model may refer only to {', '.join(PARTS)} files. Export it as one .glb.")
        return self._files.read_bytes(path, limits.MODEL_BYTES)

    def get(self, name: str, default: object = None) -> bytes:
        return self[name]


def _load(path: Path, files: Files) -> list[trimesh.Trimesh]:
    scene = trimesh.load(
        io.BytesIO(files.read_bytes(path, limits.MODEL_BYTES)),
        path.suffix[1:].lower(),
        _Beside(path.parent, files),
        force="scene",
    )
    assert isinstance(scene, trimesh.Scene)
    parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh) and part.area > 0]
    if not parts or not all(np.isfinite(part.vertices).all() for part in parts):
        raise InputError(f"{path}: holds no triangles that can be read. Export it again, without compression.")
    return parts


def _convert(body: Body, files: Files) -> bytes:
    parts = [part.apply_scale(body.model_scale) for part in _load(Path(body.model or ""), files)]
    return _as_glb([(part, body.color) for part in parts])


def _assemble(plan: GroupSpec, files: Files) -> bytes:
    """A description's visuals with its joints at zero. A link whose mesh is missing shows its collision shapes."""
    assert plan.ros.description
    meshes, parts = plan.ros.description.meshes, []
    to_floor = transform((0, 0, plan.ros.base_height)) @ inverse(plan.tree.links[plan.ros.frames.link].pose)
    for link in plan.tree.links.values():
        visuals, collisions = (
            [each for each in own if each.kind != "mesh" or each.uri in meshes]
            for own in (link.visuals, link.collisions)
        )
        for shape in visuals or collisions:
            if shape.kind == "mesh":
                path = Path(meshes[shape.uri])
                own, unit = _load(path, files), unit_of(files.read_bytes(path, limits.MODEL_BYTES), path)
            else:
                own, unit = [primitive(shape.kind, (1, 1, 1))], 1.0
            color = (
                tuple(round(255 * min(max(each, 0), 1)) for each in shape.color[:3]) if shape.color else plan.body.color
            )
            place = to_floor @ shape.pose @ np.diag([*np.multiply(shape.size, unit), 1])
            parts += [(part.apply_transform(place), color) for part in own if all(shape.size)]
    return _as_glb(parts) if parts else b""


def _as_glb(parts: list[tuple[trimesh.Trimesh, Any]]) -> bytes:
    """Each has the colour for the case that it has none of its own."""
    for part, usual in parts:
        if isinstance(part.visual, trimesh.visual.TextureVisuals):
            material = part.visual.material
            part.visual.material = material if isinstance(material, PBRMaterial) else material.to_pbr()
            # Metal mirrors its surroundings, and without any it would be black.
            part.visual.material.metallicFactor = 0.0
        elif not part.visual or not part.visual.defined:
            # Faceted, as shared corners would round off every edge.
            part.unmerge_vertices()
            part.vertex_normals = np.repeat(part.face_normals, 3, axis=0)  # type: ignore[method-assign]
            color = [*palette.instance_colors(usual), 255]
            part.visual = trimesh.visual.TextureVisuals(material=PBRMaterial(baseColorFactor=color, metallicFactor=0.0))
    return trimesh.exchange.gltf.export_glb(trimesh.Scene([part for part, _ in parts]), include_normals=True)


class Models:
    def __init__(self) -> None:
        self._scenario: Scenario | None = None
        self._loaded: dict[tuple, bytes | None] = {}
        self._warned: set[str] = set()

    def glb(self, scenario: Scenario, group: GroupModel) -> bytes | None:
        """None for a body without a model, and after one warning for a model that does not load."""
        body, plan = group.body, scenario.plans.get(group.name)
        described = plan if plan and plan.ros.description and not body.model else None
        name = body.model or f"the description of '{group.name}'"
        if body.model is None and not described:
            return None
        if self._scenario is None or self._scenario.map is not scenario.map:
            self._scenario, self._loaded = scenario, {}
        key = name, body.model_scale, body.color
        if key not in self._loaded:
            self._loaded[key] = None
            try:
                self._loaded[key] = (
                    _assemble(described, scenario.files) if described else _convert(body, scenario.files)
                ) or None
            except ImportError as error:
                self._warn(name, InputError(f"{name}: cannot be read without a package ({error}). {REMEDY}"))
            except Exception as error:  # each of trimesh's readers fails in its own way
                self._warn(name, error)
        return self._loaded[key]

    def _warn(self, file: str, error: Exception) -> None:
        if file not in self._warned:
            self._warned.add(file)
            unreadable = f"{file}: cannot be read as a 3D model ({error}). Export it again as .glb."
            log.warning("%s The viewer draws the plain body.", error if isinstance(error, InputError) else unreadable)
