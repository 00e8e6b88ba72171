"""A robot_description whose links are exactly the frames that we publish."""

from __future__ import annotations

import math
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from sim_node.core.transforms import rpy_of
from sim_node.io.packages import installed
from sim_node.io.xml_text import parse_tags
from sim_node.ros.messages.names import own_frames
from sim_node.scenario.schema import DescriptionSettings
from sim_node.simulation.view import FleetView

DARK, LIGHT = (40, 40, 45), (240, 240, 240)


def _numbers(*values: float) -> str:
    return " ".join(f"{value:.6g}" for value in values)


def _visual(link: Element, shape: str, size: dict[str, str], place: Sequence[float], color: Sequence[int]) -> None:
    """`place` is x, y, z, roll, yaw."""
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", xyz=_numbers(*place[:3]), rpy=_numbers(place[3], 0, place[4]))
    SubElement(SubElement(visual, "geometry"), shape, size)
    material = SubElement(visual, "material", name=f"color_{bytes(color).hex()}")
    SubElement(material, "color", rgba=_numbers(*(channel / 255 for channel in color), 1))


def _cylinder(radius: float, length: float) -> tuple[str, dict[str, str]]:
    return "cylinder", {"radius": _numbers(radius), "length": _numbers(length)}


def _attach(robot: Element, parent: str, child: str, pose: np.ndarray) -> Element:
    joint = SubElement(robot, "joint", name=f"{child}_joint", type="fixed")
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=_numbers(*pose[:3, 3]), rpy=_numbers(*np.add(rpy_of(pose), 0.0)))
    return SubElement(robot, "link", name=child)


def _with_found_meshes(description: DescriptionSettings) -> str:
    """rviz finds the meshes of installed packages only, so the others are named by their files."""
    robot, packages = parse_tags(description.urdf, "ros.description.urdf"), installed()
    for mesh in robot.iter("mesh"):
        uri = mesh.get("filename", "")
        if uri in description.meshes and not (uri.startswith("package://") and uri.split("/")[2] in packages):
            mesh.set("filename", f"file://{description.meshes[uri]}")
    return ElementTree.tostring(robot, "unicode")


def describe_robot(fleet: FleetView) -> str:
    ros, tree = fleet.plan.ros, fleet.plan.tree
    if ros.description:
        return _with_found_meshes(ros.description)
    body, floor = fleet.group.body, -ros.base_height
    robot = Element("robot", name=fleet.group.name)
    base = SubElement(robot, "link", name=ros.base_frame)
    for name in tree.links.keys() - {ros.base_frame}:
        other = _attach(robot, ros.base_frame, name, tree.relative(ros.base_frame, name))
        base = other if name == ros.frames.link else base
    middle = floor + body.height / 2
    if body.model:
        mesh = {"filename": f"file://{body.model}", "scale": _numbers(*[body.model_scale] * 3)}
        _visual(base, "mesh", mesh, (0, 0, floor, 0, 0), body.color)
    elif len(body.polygon):
        # URDF has no prisms, so a polygon is drawn as its bounding box.
        size = {"size": _numbers(*np.ptp(body.polygon, axis=0), body.height)}
        centre = (body.polygon.min(axis=0) + body.polygon.max(axis=0)) / 2
        _visual(base, "box", size, (*centre, middle, 0, 0), body.color)
    else:
        _visual(base, *_cylinder(body.radius, body.height), (0, 0, middle, 0, 0), body.color)
    arrow = {"size": _numbers(body.inradius, body.inradius / 5, 0.004)}
    _visual(base, "box", arrow, (body.inradius / 2, 0, floor + body.height, 0, 0), LIGHT)
    for _, x, y, direction, radius in fleet.drive.wheels:
        _visual(base, *_cylinder(radius, radius * 0.6), (x, y, floor + radius, math.pi / 2, direction), DARK)
    for name, pose in own_frames(fleet).items():
        link = _attach(robot, ros.frames.link, name, pose)
        _visual(link, *_cylinder(body.inradius / 6, body.inradius / 6), (0, 0, 0, 0, 0), DARK)
    return ElementTree.tostring(robot, "unicode")
