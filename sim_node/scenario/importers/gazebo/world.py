"""A Gazebo world as walls, loose objects and robots."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from sim_node.core.transforms import inverse, moved, transform, yaw_of
from sim_node.io.xml_text import Tag
from sim_node.maps.polygon_map import mended
from sim_node.scenario.importers.footprint import footprint
from sim_node.scenario.importers.gazebo.drives import kind_of
from sim_node.scenario.importers.gazebo.plugin_settings import PluginSettings
from sim_node.scenario.importers.gazebo.robot import RobotOptions, profile_of
from sim_node.scenario.importers.gazebo.sdf import SdfFrames, SdfModel, SdfReader, pose_in
from sim_node.scenario.importers.gazebo.shapes import Meshes, section
from sim_node.scenario.importers.gazebo.sources import Finder, read_xml
from sim_node.scenario.importers.imported_world import ImportedWorld, as_walls
from sim_node.scenario.importers.notes import Notes, ros_name, rounded
from sim_node.scenario.links import LinkShape

# A loose model that is longer than this many metres is a building whose author left out <static>.
MAX_LOOSE = 5.0


def read_world(path: Path, xacro_args: Mapping[str, str], heights: tuple[float, float], notes: Notes) -> ImportedWorld:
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
    notes.read.append(f"{len(models)} models: {len(objects)} loose, {len(groups)} with a drive, and the rest as walls")
    notes.assumed.append(f"that what lies between {heights[0]:g} and {heights[1]:g} m is in the way")
    start = next((group["poses"][0][:2] for group in groups.values()), None)
    return ImportedWorld(walls=as_walls(walls), objects=objects, groups=groups, start=start)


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
    for own, rings, height in model.outlines:
        pose = model.pose @ own
        if pose[2, 3] < heights[1] and pose[2, 3] + height > heights[0]:
            areas = [
                mended(moved(pose, np.pad(ring, ((0, 0), (0, 1))))[:, :2]).buffer(0) for ring in rings if len(ring) > 2
            ]
            # One ring inside another is a hole.
            walls.append(functools.reduce(shapely.symmetric_difference, areas, shapely.Polygon()))
    return [each for each in walls if each.area]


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
    mass = max(sum(link.mass for link in model.tree.links.values()), 1e-3)
    return {"poses": [rounded([x, y, yaw])], "body": body | {"mass": rounded(mass)}}
