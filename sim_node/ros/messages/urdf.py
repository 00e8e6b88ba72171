"""A robot_description whose links are exactly the frames that we publish."""

from __future__ import annotations

import math
from collections.abc import Sequence
from xml.etree import ElementTree

import numpy as np

from sim_node.core.transforms import transform
from sim_node.io.packages import installed
from sim_node.io.xml_text import parse_tags
from sim_node.ros.messages.names import own_frames
from sim_node.scenario.links import Joint, Link, LinkShape, LinkTree, write_urdf
from sim_node.scenario.schema import DescriptionSettings
from sim_node.simulation.view import FleetView

DARK, LIGHT = (40, 40, 45), (240, 240, 240)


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
    body, floor, base = fleet.group.body, -ros.base_height, ros.frames.link
    sensors = own_frames(fleet)
    # All poses are in the body frame. The root comes first.
    links = {name: Link(tree.relative(base, name)) for name in (ros.base_frame, *tree.links)}
    links |= {name: Link(pose) for name, pose in sensors.items()}
    parents = {name: base if name in sensors else ros.base_frame for name in list(links)[1:]}
    joints = {name: Joint(f"{name}_joint", "fixed", parent, name, np.eye(3)[0]) for name, parent in parents.items()}

    def draw(link: str, kind: str, size: Sequence[float], pose: np.ndarray, color: Sequence[int]) -> None:
        rgba = [*np.divide(color, 255).round(6), 1]
        links[link].visuals.append(LinkShape(kind, size, pose, f"file://{body.model}", color=rgba))

    middle, knob = floor + body.height / 2, body.inradius / 6
    if body.model:
        draw(base, "mesh", [body.model_scale] * 3, transform((0, 0, floor)), body.color)
    elif len(body.polygon):
        # URDF has no prisms, so a polygon is drawn as its bounding box.
        centre = (body.polygon.min(axis=0) + body.polygon.max(axis=0)) / 2
        draw(base, "box", (*np.ptp(body.polygon, axis=0), body.height), transform((*centre, middle)), body.color)
    else:
        draw(base, "cylinder", (2 * body.radius, 0, body.height), transform((0, 0, middle)), body.color)
    arrow = body.inradius, body.inradius / 5, 0.004
    draw(base, "box", arrow, transform((body.inradius / 2, 0, floor + body.height)), LIGHT)
    for _, x, y, direction, radius in fleet.drive.wheels:
        pose = transform((x, y, floor + radius), (math.pi / 2, 0, direction))
        draw(base, "cylinder", (2 * radius, 0, 0.6 * radius), pose, DARK)
    for name, pose in sensors.items():
        draw(name, "cylinder", (2 * knob, 0, knob), pose, DARK)
    return write_urdf(LinkTree(fleet.group.name, links, joints))
