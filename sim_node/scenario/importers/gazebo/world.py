"""A Gazebo world as walls, loose objects and robots."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import trimesh

from sim_node.core.transforms import inverse, moved, transform, yaw_of
from sim_node.io.xml_text import Tag
from sim_node.maps.polygon_map import mended
from sim_node.maps.prisms import WALL_COLOR
from sim_node.scenario.importers.footprint import footprint
from sim_node.scenario.importers.gazebo.drives import kind_of
from sim_node.scenario.importers.gazebo.plugin_settings import PluginSettings
from sim_node.scenario.importers.gazebo.robot import RobotOptions, profile_of
from sim_node.scenario.importers.gazebo.sdf import SdfFrames, SdfModel, SdfReader, pose_in
from sim_node.scenario.importers.gazebo.shapes import Meshes, section
from sim_node.scenario.importers.gazebo.sources import Finder, read_xml
from sim_node.scenario.importers.imported_world import ImportedWorld, as_walls
from sim_node.scenario.importers.notes import Notes, ros_name, rounded
from sim_node.scenario.links import Link, LinkShape

# A loose model that is longer than this many metres is a building whose author left out <static>.
MAX_LOOSE = 5.0
# What is lower than this many metres is a floor or a carpet, and a shape is cut into this many slices at most.
FLOOR_TOP, MAX_SLICES = 0.02, 8


def read_world(
    path: Path, xacro_args: Mapping[str, str], heights: tuple[float, float], notes: Notes, with_prisms: bool = False
) -> ImportedWorld:
    """`heights` are the lowest and highest z, in metres, at which something is in a robot's way."""
    root, finder, meshes = read_xml(path, xacro_args), Finder(path), Meshes(notes)
    if root.tag not in ("sdf", "gazebo"):
        raise root.error(
            "is no world."
            + (" Give it as a group's profile." if root.tag == "robot" else " A world starts with <sdf>.")
        )
    holder = root if (world := root.first("world")) is None else world
    models = SdfReader(finder, notes).children(holder, finder.path, SdfFrames())
    for state in holder.all("state"):
        _restore(models, state)
    notes.ignored += [
        f"the {tag.tag} '{tag.get('name')}'" for kind in ("actor", "population", "road") for tag in holder.all(kind)
    ]
    notes.warnings += [
        f"the {tag.tag} '{tag.get('name')}' is left out" for kind in ("actor", "population") for tag in holder.all(kind)
    ]
    walls, objects, groups = [], dict[str, Any](), dict[str, Any]()
    prisms: list[tuple[str, float, float, str]] = []
    for model in models:
        name = ros_name(model.tree.name, {*objects, *groups})
        if any(kind_of(PluginSettings.of_plugin(tag)) for tag in model.tree.plugins) and not model.is_static:
            groups[name] = _robot(model, finder, notes) | {"names": [name]}
            continue
        notes.ignored += [f"the plug-in {tag.get('filename')} of '{name}'" for tag in model.tree.plugins]
        loose = None if model.is_static else _loose(model, meshes, heights)
        if loose:
            objects[name] = loose | {"names": [name]}
        else:
            walls += _walls(model, meshes, heights)
            prisms += _prisms(model, meshes) if with_prisms else []
    notes.read.append(f"{len(models)} models: {len(objects)} loose, {len(groups)} with a drive, and the rest as walls")
    notes.assumed.append(f"that what lies between {heights[0]:g} and {heights[1]:g} m is in the way")
    start = next((group["poses"][0][:2] for group in groups.values()), None)
    return ImportedWorld(walls=as_walls(walls), objects=objects, groups=groups, start=start, prisms=prisms)


def _restore(models: list[SdfModel], state: Tag) -> None:
    """A world that Gazebo has saved keeps where things were put at first, and in its state where they are."""
    by_name = {model.tree.name: model for model in models}
    for saved in state.all("model"):
        if model := by_name.get(saved.get("name", "")):
            model.pose = model.pose if saved.first("pose") is None else pose_in(saved)
            for tag in saved.all("link[pose]"):
                if link := model.tree.links.get(tag.get("name", "")):
                    shift = inverse(model.pose) @ pose_in(tag) @ inverse(link.pose)
                    link.collisions = [dataclasses.replace(each, pose=shift @ each.pose) for each in link.collisions]


def _robot(model: SdfModel, finder: Finder, notes: Notes) -> dict[str, Any]:
    group = profile_of(model.tree, finder, RobotOptions(), notes)
    base = model.pose @ model.tree.links[group["ros"]["frames"]["base"]].pose
    del group["version"]
    return group | {"poses": [rounded([*base[:2, 3], yaw_of(base)])]}


def _collisions(model: SdfModel) -> list[LinkShape]:
    """In the world's frame."""
    return [
        dataclasses.replace(each, pose=model.pose @ each.pose)
        for link in model.tree.links.values()
        for each in link.collisions
    ]


def _walls(model: SdfModel, meshes: Meshes, heights: tuple[float, float]) -> list[shapely.Geometry]:
    walls = [
        section(mesh, *heights, shape.kind != "mesh") for shape in _collisions(model) if (mesh := meshes.of(shape))
    ]
    walls += [area for area, low, high in _polylines(model) if low < heights[1] and high > heights[0]]
    return [each for each in walls if each.area]


def _polylines(model: SdfModel) -> Iterator[tuple[shapely.Geometry, float, float]]:
    """Each with its bottom and top."""
    for own, rings, height in model.outlines:
        pose = model.pose @ own
        areas = [
            mended(moved(pose, np.pad(ring, ((0, 0), (0, 1))))[:, :2]).buffer(0) for ring in rings if len(ring) > 2
        ]
        # One ring inside another is a hole.
        yield functools.reduce(shapely.symmetric_difference, areas, shapely.Polygon()), pose[2, 3], pose[2, 3] + height


def _color(links: Iterable[Link]) -> str | None:
    colors = (shape.color for link in links for shape in link.visuals if shape.color)
    return next((f"#{bytes(np.rint(255 * np.clip(each[:3], 0, 1)).astype(np.uint8)).hex()}" for each in colors), None)


def _levels(mesh: trimesh.Trimesh) -> list[float]:
    """The heights at which to cut it: where its largest level faces are, and evenly if it has slanted ones."""
    heights, upward = mesh.triangles[..., 2], np.abs(mesh.face_normals[:, 2])
    low, high, is_level = max(float(heights.min()), 0.0), float(heights.max()), upward > 0.999
    found, which = np.unique(heights[is_level, 0].round(3), return_inverse=True)
    largest = found[np.argsort(-np.bincount(which, mesh.area_faces[is_level]))[:MAX_SLICES]]
    is_slanted = mesh.area_faces[~is_level & (upward > 0.05)].sum() > 0.1 * mesh.area
    even = np.linspace(low, high, MAX_SLICES + 1) if is_slanted else ()
    return sorted({low, high, *(float(z) for z in (*largest, *even) if low + 0.002 < z < high - 0.002)})


def _prisms(model: SdfModel, meshes: Meshes) -> list[tuple[str, float, float, str]]:
    usual = _color(model.tree.links.values()) or f"#{bytes(WALL_COLOR).hex()}"
    prisms = [(area, low, high, usual) for area, low, high in _polylines(model)]
    for link in model.tree.links.values():
        for shape in link.collisions:
            mesh = meshes.of(dataclasses.replace(shape, pose=model.pose @ shape.pose))
            if not mesh:
                continue
            for low, high in itertools.pairwise(_levels(mesh)):
                area = section(mesh, low + 1e-3, high - 1e-3, shape.kind != "mesh")
                prisms.append((area, low, high, _color([link]) or usual))
    return [(area.wkb_hex, low, high, color) for area, low, high, color in prisms if area.area and high > FLOOR_TOP]


def _loose(model: SdfModel, meshes: Meshes, heights: tuple[float, float]) -> dict[str, Any] | None:
    """An object's settings; None for what is better taken as walls."""
    shapes = _collisions(model)
    if not len(points := meshes.points(shapes)) or model.outlines or np.ptp(points[:, :2], axis=0).max() > MAX_LOOSE:
        return None
    (x, y, _), yaw = (points.min(axis=0) + points.max(axis=0)) / 2, yaw_of(model.pose)
    body = footprint(moved(inverse(transform((x, y, 0), (0, 0, yaw))), points)[:, :2])
    if points[:, 2].min() > heights[1]:
        return None  # on a shelf or a table
    is_ball = [shape.kind for shape in shapes] == ["sphere"]
    body |= {"height": rounded(max(np.ptp(points[:, 2]), 0.01))} | (
        {"look": "ball", "floor_friction": 0.02} if is_ball else {}
    )
    body |= {"color": color} if (color := _color(model.tree.links.values())) else {}
    mass = max(sum(link.mass for link in model.tree.links.values()), 1e-3)
    return {"poses": [rounded([x, y, yaw])], "body": body | {"mass": rounded(mass)}}
