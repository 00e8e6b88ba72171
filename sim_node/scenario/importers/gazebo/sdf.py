"""SDF models, with their nested and included ones, as links and joints."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from sim_node.core import limits
from sim_node.core.errors import suggest
from sim_node.core.transforms import from_quaternion, transform
from sim_node.io.xml_text import Tag
from sim_node.scenario.importers.gazebo.sources import Finder, read_xml
from sim_node.scenario.importers.notes import Notes
from sim_node.scenario.links import Joint, Link, LinkShape, LinkTree, lenient, read_urdf

# Included by nearly every world, and nothing to a robot on the ground.
SCENERY = ("ground_plane", "sun")
# Revolute joints with wider limits than this many radians turn freely.
FREE_TURN = 100.0

# Gazebo Classic names its materials. These are the commonest, by their look.
SCRIPT_COLORS = {
    **dict.fromkeys(("Wood", "WoodFloor", "WoodPallet"), (0.65, 0.47, 0.3, 1.0)),
    **dict.fromkeys(("Black", "FlatBlack", "DarkGrey"), (0.15, 0.15, 0.15, 1.0)),
    "Bricks": (0.66, 0.36, 0.28, 1.0),
    "Grey": (0.7, 0.7, 0.7, 1.0),
    "White": (1.0, 1.0, 1.0, 1.0),
    "Red": (1.0, 0.0, 0.0, 1.0),
    "Green": (0.0, 1.0, 0.0, 1.0),
    "Blue": (0.0, 0.0, 1.0, 1.0),
    "Yellow": (1.0, 1.0, 0.0, 1.0),
    "Orange": (1.0, 0.5, 0.0, 1.0),
}


@dataclass
class SdfModel:
    tree: LinkTree  # nested models' links are named MODEL::LINK
    pose: np.ndarray  # (4, 4) in the frame that holds it
    is_static: bool
    outlines: list[tuple[np.ndarray, list[list[list[float]]], float]] = field(
        default_factory=list
    )  # polylines: pose, rings, height


def pose_in(holder: Tag) -> np.ndarray:
    """As written, whatever it is relative to."""
    tag = holder.first("pose")
    if tag is None or not (tag.text or "").strip():
        return np.eye(4)
    values = tag.numbers(tag.text, 6, 7)
    if len(values) == 7:
        return from_quaternion(values[:3], values[3:])
    return transform(
        values[:3], np.radians(values[3:]) if tag.get("degrees", "").lower() in ("true", "1") else values[3:]
    )


class SdfFrames:
    """The named frames of one model or world. Each pose is worked out when it is asked for."""

    def __init__(self) -> None:
        self._written: dict[str, tuple[Tag, str, np.ndarray]] = {}

    def add(self, name: str, tag: Tag, usual: str = "", pose: np.ndarray | None = None) -> None:
        """`usual` is what its pose is relative to unless it says."""
        self._written[name] = tag, self._relative_to(tag) or usual, pose_in(tag) if pose is None else pose

    def has(self, name: str) -> bool:
        return name in self._written

    @staticmethod
    def _relative_to(tag: Tag) -> str:
        pose = tag.first("pose")
        return "" if pose is None else pose.get("relative_to", "")

    def of(self, name: str, asking: Tag) -> np.ndarray:
        pose = np.eye(4)
        for _ in range(len(self._written) + 1):
            if name not in self._written and name in ("", "__model__", "world"):
                return pose
            if name not in self._written:
                raise asking.error(
                    f"its pose is relative to '{name}', which is no frame. {suggest(name, self._written)}"
                )
            asking, name, own = self._written[name]
            pose = own @ pose
        raise asking.error("its pose is relative to itself, by way of others. Change one `relative_to`.")

    def place(self, tag: Tag, usual: str) -> np.ndarray:
        return self.of(self._relative_to(tag) or usual, tag) @ pose_in(tag)


class SdfReader:
    def __init__(self, finder: Finder, notes: Notes) -> None:
        self._finder, self._notes, self._models = finder, notes, 0
        self._read = functools.cache(read_xml)

    def children(self, holder: Tag, file: Path, frames: SdfFrames, depth: int = 0) -> list[SdfModel]:
        """The models in a world or a model. Add its links and joints to `frames` first."""
        found: list[tuple[Tag, SdfModel]] = []
        for frame in holder.all("frame"):
            frames.add(frame.get("name", ""), frame, frame.get("attached_to", ""))
        for tag in holder.all("*"):
            model = (
                self.model(tag, file, depth + 1)
                if tag.tag == "model"
                else self._included(tag, file, depth + 1)
                if tag.tag == "include"
                else None
            )
            if model:
                model.tree.name = next(name for name in _numbered(model.tree.name) if not frames.has(name))
                found.append((tag, model))
                frames.add(model.tree.name, tag, pose=model.pose)
                for name, link in model.tree.links.items():
                    frames.add(f"{model.tree.name}::{name}", Tag("link"), model.tree.name, link.pose)
        for tag, model in found:
            model.pose = frames.of(model.tree.name, tag)
        return [model for _, model in found]

    def _included(self, tag: Tag, file: Path, depth: int) -> SdfModel | None:
        uri = tag.word("uri")
        if (path := self._finder.find(uri, file)) and path.is_dir():
            config = path / "model.config"
            names = [(each.text or "").strip() for each in self._read(config).all("sdf")] if config.is_file() else []
            path = next((path / name for name in [*names[::-1], "model.sdf"] if (path / name).is_file()), None)
        if path is None:
            if unquote(uri).rstrip("/").rpartition("/")[2].lower().replace(" ", "_") not in SCENERY:
                remedy = (
                    "Open the world in Gazebo once to fetch it"
                    if uri.startswith("http")
                    else "Add its folder to GZ_SIM_RESOURCE_PATH"
                )
                self._notes.warnings.append(f"the model {uri} is not found, and is left out. {remedy}")
            return None
        root = self._read(path)
        if root.tag == "robot":
            model = SdfModel(with_meshes(read_urdf(root), self._finder, path), np.eye(4), False)
        elif (own := root.first("model")) is not None:
            model = self.model(own, path, depth)
        else:
            return None  # a light, or an actor
        model.tree.name, model.is_static = tag.word("name") or model.tree.name, tag.flag("static", model.is_static)
        model.tree.plugins = [*model.tree.plugins, *tag.all("plugin")]
        model.pose = model.pose if tag.first("pose") is None else pose_in(tag)
        return model

    def model(self, tag: Tag, file: Path, depth: int = 0) -> SdfModel:
        self._models += 1
        if depth > limits.NESTING or self._models > limits.CLONES:
            raise tag.error(
                f"makes more than {limits.CLONES:,} models, or {limits.NESTING} levels. Does one include itself?"
            )
        frames, tree = SdfFrames(), LinkTree(tag.get("name", "model"), {}, {}, tag.all("plugin"))
        for joint in tag.all("joint"):
            frames.add(joint.get("name", ""), joint, joint.word("child"))
        for link in tag.all("link"):
            frames.add(link.get("name", ""), link)
        nested = self.children(tag, file, frames, depth)
        is_pinned = any(joint.word("parent") == "world" for joint in tag.all("joint"))
        is_static = tag.flag("static") or is_pinned or any(each.is_static for each in nested)
        model = SdfModel(tree, pose_in(tag), is_static or tag.flag("link/kinematic"))
        for link in tag.all("link"):
            name = link.get("name", "")
            shapes = [self._shapes(link.all(purpose), name, frames, file, model) for purpose in ("collision", "visual")]
            mass = link.number("inertial/mass", 1.0 if shapes[0] else 0.0)
            tree.links[name] = Link(frames.of(name, link), mass, shapes[0], shapes[1], link.all("sensor"))
        for each in nested:
            _absorb(model, each)
        for joint in tag.all("joint"):
            parent, child = joint.word("parent"), joint.word("child")
            if (
                parent in tree.links
                and child in tree.links
                and child not in [parent, *(each.parent for each in tree.joints_above(parent))]
            ):
                tree.joints.setdefault(child, _joint(joint, frames))
        _join_loose_links(tree)
        return model

    def _shapes(self, holders: list[Tag], link: str, frames: SdfFrames, file: Path, model: SdfModel) -> list[LinkShape]:
        shapes = []
        for holder in holders:
            form, pose = holder.first("geometry/*"), frames.place(holder, link)
            if form is None or form.tag in ("plane", "empty"):
                continue
            width, length, diffuse = (
                2 * form.number("radius", 1),
                form.number("length", 1),
                holder.first("material/diffuse"),
            )
            own_color = None if diffuse is None else [*diffuse.numbers(diffuse.text, 4, 3), 1.0][:4]
            color = own_color or SCRIPT_COLORS.get(holder.word("material/script/name").removeprefix("Gazebo/"))
            if form.tag == "mesh":
                uri, scale = form.word("uri"), form.vector("scale", [1] * 3)
                shapes.append(
                    LinkShape("mesh", scale, pose, uri, self._finder.find(uri, file), form.word("submesh/name"), color)
                )
            elif form.tag == "box":
                shapes.append(LinkShape("box", form.vector("size", [1] * 3), pose, color=color))
            elif form.tag in ("sphere", "ellipsoid"):
                shapes.append(
                    LinkShape("sphere", [2 * each for each in form.vector("radii", [width / 2] * 3)], pose, color=color)
                )
            elif form.tag in ("cylinder", "capsule", "cone"):
                size = [width, width, length + width * (form.tag == "capsule")]
                shapes.append(LinkShape("cone" if form.tag == "cone" else "cylinder", size, pose, color=color))
            elif holder.tag == "collision" and form.tag == "polyline":
                rings = [
                    [point.numbers(point.text, 2) for point in line.all("point")]
                    for line in holder.all("geometry/polyline")
                ]
                model.outlines.append((pose, rings, form.number("height", 1)))
            elif holder.tag == "collision":
                self._notes.warnings.append(
                    f"the {form.tag} of '{model.tree.name}' is left out, as sim's floor is flat"
                )
        return shapes


def _numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))


def with_meshes(tree: LinkTree, finder: Finder, file: Path) -> LinkTree:
    """A URDF's tree, with its meshes looked up."""
    for link in tree.links.values():
        for shape in (*link.collisions, *link.visuals):
            shape.path = finder.find(shape.uri, file) if shape.kind == "mesh" else None
    return tree


def _joint(tag: Tag, frames: SdfFrames) -> Joint:
    name, xyz = tag.get("name", ""), tag.first("axis/xyz")
    frame = "" if tag.flag("axis/use_parent_model_frame") else (xyz is not None and xyz.get("expressed_in")) or name
    axis = frames.of(frame, tag)[:3, :3] @ tag.vector("axis/xyz", [0, 0, 1])
    limit = max(lenient(tag.word(f"axis/limit/{end}") or "inf") for end in ("lower", "upper"))
    kind = "continuous" if tag.get("type") == "revolute" and limit > FREE_TURN else tag.get("type", "fixed")
    speed = tag.word("axis/limit/velocity")
    # A negative speed stands for none.
    most = math.inf if speed.startswith("-") else lenient(speed) or math.inf
    return Joint(name, kind, tag.word("parent"), tag.word("child"), axis / (np.linalg.norm(axis) or 1), limit, most)


def _absorb(model: SdfModel, nested: SdfModel) -> None:
    prefix, pose = f"{nested.tree.name}::", nested.pose
    for name, link in nested.tree.links.items():
        shapes = (
            [dataclasses.replace(each, pose=pose @ each.pose) for each in own]
            for own in (link.collisions, link.visuals)
        )
        model.tree.links[prefix + name] = Link(pose @ link.pose, link.mass, next(shapes), next(shapes), link.sensors)
    for child, joint in nested.tree.joints.items():
        names: dict[str, Any] = {key: prefix + getattr(joint, key) for key in ("name", "parent", "child")}
        model.tree.joints[prefix + child] = dataclasses.replace(joint, axis=pose[:3, :3] @ joint.axis, **names)
    model.tree.plugins += nested.tree.plugins
    model.outlines += [(pose @ own, rings, height) for own, rings, height in nested.outlines]


def _join_loose_links(tree: LinkTree) -> None:
    """SDF needs no joints, and TF needs one tree."""
    for root, *others in filter(None, [[name for name in tree.links if name not in tree.joints]]):
        tree.links = {root: tree.links[root], **tree.links}
        tree.joints |= {name: Joint(f"{name}_joint", "fixed", root, name, np.array([0.0, 0, 1])) for name in others}
