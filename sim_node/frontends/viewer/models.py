"""Users' 3D models, as binary glTF that refers to nothing outside itself."""

from __future__ import annotations

import io
import logging
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import trimesh
from trimesh.visual.material import PBRMaterial

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.model import Body
from sim_node.frontends.viewer import palette
from sim_node.io.files import Files
from sim_node.scenario.compile import Scenario
from sim_node.scenario.model_files import PARTS

log = logging.getLogger("sim")

REMEDY = "Export it as .glb, or for a .dae file run: pip install pycollada."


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


def _convert(body: Body, files: Files) -> bytes:
    path = Path(body.model or "")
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
    for part in parts:
        part.apply_scale(body.model_scale)
        if isinstance(part.visual, trimesh.visual.TextureVisuals):
            material = part.visual.material
            part.visual.material = material if isinstance(material, PBRMaterial) else material.to_pbr()
            # Metal mirrors its surroundings, and without any it would be black.
            part.visual.material.metallicFactor = 0.0
        elif not part.visual or not part.visual.defined:
            # Faceted, as shared corners would round off every edge.
            part.unmerge_vertices()
            part.vertex_normals = np.repeat(part.face_normals, 3, axis=0)  # type: ignore[method-assign]
            color = [*palette.instance_colors(body.color), 255]
            part.visual = trimesh.visual.TextureVisuals(material=PBRMaterial(baseColorFactor=color, metallicFactor=0.0))
    return trimesh.exchange.gltf.export_glb(trimesh.Scene(parts), include_normals=True)


class Models:
    def __init__(self) -> None:
        self._scenario: Scenario | None = None
        self._loaded: dict[tuple, bytes | None] = {}
        self._warned: set[str] = set()

    def glb(self, scenario: Scenario, body: Body) -> bytes | None:
        """None for a body without a model, and after one warning for a model that does not load."""
        if body.model is None:
            return None
        if self._scenario is None or self._scenario.map is not scenario.map:
            self._scenario, self._loaded = scenario, {}
        key = body.model, body.model_scale, body.color
        if key not in self._loaded:
            self._loaded[key] = None
            try:
                self._loaded[key] = _convert(body, scenario.files)
            except ImportError as error:
                self._warn(
                    body.model, InputError(f"{body.model}: cannot be read without a package ({error}). {REMEDY}")
                )
            except Exception as error:  # each of trimesh's readers fails in its own way
                self._warn(body.model, error)
        return self._loaded[key]

    def _warn(self, file: str, error: Exception) -> None:
        if file not in self._warned:
            self._warned.add(file)
            unreadable = f"{file}: cannot be read as a 3D model ({error}). Export it again as .glb."
            log.warning("%s The viewer draws the plain body.", error if isinstance(error, InputError) else unreadable)
