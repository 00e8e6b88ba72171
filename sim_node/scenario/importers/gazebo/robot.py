"""A URDF, xacro or SDF robot as the data of a profile."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from sim_node.core.errors import InputError
from sim_node.core.transforms import inverse, moved
from sim_node.io.documents import read_document
from sim_node.scenario.importers.footprint import footprint
from sim_node.scenario.importers.gazebo.drives import WHEEL_KEYS, base_frame, drive_of, find_wheels, kind_of, ros_side
from sim_node.scenario.importers.gazebo.plugin_settings import GzBridge, PluginSettings, controllers_in, yaml_files_near
from sim_node.scenario.importers.gazebo.sdf import SdfReader, with_meshes
from sim_node.scenario.importers.gazebo.sensors import SensorTags
from sim_node.scenario.importers.gazebo.shapes import Meshes
from sim_node.scenario.importers.gazebo.sources import Finder, read_xml
from sim_node.scenario.importers.notes import Notes, rounded
from sim_node.scenario.links import LinkTree, read_urdf, write_urdf

# Plug-ins whose work sim does anyway, or that say nothing about the robot.
NEEDLESS = (
    "jointstate",
    "control",
    "sensorssystem",
    "imusystem",
    "navsatsystem",
    "contactsystem",
    "odometrypublisher",
    "posepublisher",
)
# A base frame that is within this many metres of the floor is on it.
ON_THE_FLOOR = 0.015


class RobotOptions(NamedTuple):
    xacro_args: Mapping[str, str] = {}
    controllers_file: str | None = None
    bridge_file: str | None = None


def read_robot(path: Path, options: RobotOptions, notes: Notes) -> dict[str, Any]:
    root, finder = read_xml(path, options.xacro_args), Finder(path)
    if root.tag == "robot":
        tree = with_meshes(read_urdf(root), finder, finder.path)
        return profile_of(tree, finder, options, notes, ElementTree.tostring(root, "unicode"))
    if root.tag != "sdf" or (model := root.first("model")) is None:
        remedy = (
            "Give it as the map." if root.first("world") is not None else "A robot starts with <robot> or <sdf><model>."
        )
        raise root.error(f"is no robot. {remedy}")
    return profile_of(SdfReader(finder, notes).model(model, finder.path).tree, finder, options, notes)


def profile_of(
    tree: LinkTree, finder: Finder, options: RobotOptions, notes: Notes, urdf: str | None = None
) -> dict[str, Any]:
    """Without a `urdf`, one is written from the tree."""
    if not tree.links:
        raise InputError(f"{finder.path}: '{tree.name}' has no links. Add one, with a collision shape.")
    plugins, meshes = [PluginSettings.of_plugin(tag) for tag in tree.plugins], Meshes(notes)
    driver = _controller(tree, plugins, finder, options, notes) or next(filter(kind_of, plugins), None)
    base, bridge = _base(tree, driver, notes), _bridge(tree, driver, finder, options, notes)
    wheels = find_wheels(tree, base, meshes, driver.words(*WHEEL_KEYS) if driver else ())
    body, floor = _body(tree, base, meshes, notes)
    drive, sensors = drive_of(driver, wheels, notes), SensorTags(tree, base, bridge, meshes, notes, urdf is None)
    ros: dict[str, Any] = ros_side(driver, bridge) if driver else {"odom_rate": 50.0}
    topics = {**ros.pop("remap", {}), **sensors.topics}
    for plugin in plugins:
        if "rosimu" in plugin.kind:
            sensors.add_imu_plugin(plugin)
        elif "p3d" in plugin.kind:
            topics["ground_truth"] = plugin.topic("odom", "topic_name")
        elif plugin is not driver and not any(word in plugin.kind for word in NEEDLESS):
            notes.ignored.append(f"the plug-in {plugin.name}")
    if not sensors.blocks and not any(link.sensors for link in tree.links.values()):
        sensors.guess_from_links()
    if "joints" in drive:
        sensors.blocks["joint_states"] = {"type": "encoders", "rate": ros["odom_rate"]}
    if not any(block["type"] == "lidar" for block in sensors.blocks.values()):
        notes.assumed.append("no lidar, since it has no such sensor tag. Add one under the group's `sensors`")
    if topics.get("ground_truth") == topics.get("odom", "odom"):
        del topics["ground_truth"]
    ros["remap"] = {name: topic for name, topic in (topics | sensors.topics).items() if topic != name}
    frames = ros.setdefault("frames", {})
    if frames.get("odom") in ("map", "world"):
        notes.assumed.append(f"the true pose stands for the transform from '{frames.pop('odom')}' to odom")
    frames.update(base=base, link=base)
    ros["base_height"] = rounded(-floor) if floor < -ON_THE_FLOOR else 0.0
    visuals = [shape for link in tree.links.values() for shape in link.visuals if shape.kind == "mesh"]
    if lost := sorted({shape.uri for shape in visuals if not shape.path}):
        notes.warnings.append(f"the mesh{'es' * (len(lost) > 1)} {', '.join(lost)} cannot be found, and so not drawn")
    found = {shape.uri: str(shape.path) for link in tree.links.values() for shape in link.looks if shape.path}
    ros["description"] = {"urdf": urdf or write_urdf(tree), "meshes": found}
    return {"version": 1, "body": body, "drive": drive, "sensors": sensors.blocks, "ros": ros}


def _base(tree: LinkTree, driver: PluginSettings | None, notes: Notes) -> str:
    if (named := base_frame(driver)) in tree.links:
        notes.read.append(f"the base frame {named}")
        return named
    usual = (name for name in tree.links if name.rpartition("/")[2] in ("base_footprint", "base_link"))
    base = next(usual, tree.root) if tree.root not in ("base_footprint", "base_link") else tree.root
    notes.assumed.append(f"the base frame {base}" + (f", since there is no link {named}" if named else ""))
    return base


def _body(tree: LinkTree, base: str, meshes: Meshes, notes: Notes) -> tuple[dict[str, Any], float]:
    """Also the height of the floor in the base frame."""
    links = tree.links.values()
    if not len(points := meshes.points(shape for link in links for shape in link.collisions)):
        points = meshes.points(shape for link in links for shape in link.visuals)
        notes.assumed.append(
            f"a body like {'its visuals' if len(points) else 'a disc of 0.15 m'}, as it has no collision shapes"
        )
    mass = sum(link.mass for link in links)
    if mass < 1e-3:
        notes.assumed.append("a mass of 1 kg")
    body: dict[str, Any] = {"mass": rounded(mass if mass >= 1e-3 else 1)}
    if not len(points):
        return body, 0.0
    points = moved(inverse(tree.links[base].pose), points)
    length, width, height = np.ptp(points, axis=0)
    notes.read.append(f"a body of {length:.3g} x {width:.3g} x {height:.3g} m and {body['mass']:.3g} kg")
    return {**footprint(points[:, :2]), "height": rounded(max(height, 0.01)), **body}, float(points[:, 2].min())


def _controller(
    tree: LinkTree, plugins: list[PluginSettings], finder: Finder, options: RobotOptions, notes: Notes
) -> PluginSettings | None:
    """The drive controller of the file that is given or that the description names, or else of one near it."""
    managers = [each for each in plugins if re.search("ros2?control", each.kind)]
    named = [Path(options.controllers_file)] if options.controllers_file else []
    for uri in [] if named else [uri for each in managers for uri in each.words("parameters")]:
        if path := finder.find(uri, finder.path):
            named.append(path)
        else:
            notes.warnings.append(f"the controllers' file {uri} is not found. Name it with controllers_file")
    if not named and any(map(kind_of, plugins)):
        return None
    joints = {joint.name for joint in tree.joints.values()}
    for path, data in [(each, read_document(each).data) for each in named] or yaml_files_near(finder.path):
        rules = [("ros.remapping", rule.replace("~", "")) for each in managers for rule in each.words("ros.remapping")]
        for controller in filter(kind_of, controllers_in(path, data, rules)):
            if named or joints & set(controller.words(*WHEEL_KEYS)):
                (notes.read if named else notes.assumed).append(
                    f"the controller {controller.word('controller')} of {path}"
                )
                return controller
    if options.controllers_file:
        raise InputError(f"{options.controllers_file}: has no controller for a drive. Name ros2_control's YAML file.")
    return None


def _bridge(
    tree: LinkTree, driver: PluginSettings | None, finder: Finder, options: RobotOptions, notes: Notes
) -> GzBridge:
    """The file that is given, or else the one near the description that fits its Gazebo topics best."""
    if options.bridge_file:
        if not (bridge := GzBridge(read_document(Path(options.bridge_file)).data)).topics:
            raise InputError(f"{options.bridge_file}: bridges no topics. Name ros_gz_bridge's YAML file.")
        notes.read.append(f"the topics of {options.bridge_file}")
        return bridge
    used = {tag.word("topic").strip("/") for link in tree.links.values() for tag in link.sensors}
    used |= {each.strip("/") for each in driver.words("topic", "odom_topic")} if driver else set()
    bridges = [(path, GzBridge(data)) for path, data in (yaml_files_near(finder.path) if used - {""} else ())]
    if not (fitting := [(path, each) for path, each in bridges if used & each.topics.keys()]):
        return GzBridge()

    def fit(entry: tuple[Path, GzBridge]) -> tuple[int, ...]:
        nearness = len(os.path.commonpath([os.path.abspath(entry[0]), finder.path]))
        return nearness, len(used & entry[1].topics.keys()), -len(entry[1].topics)

    path, bridge = max(fitting, key=fit)
    notes.assumed.append(f"the topics of {path}")
    return bridge
