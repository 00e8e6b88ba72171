"""What each group looks like: the meshes that are drawn once for every member."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sim_node.actuators.gripper import Gripper
from sim_node.core.model import OBJECT, PERSON, Body, GroupModel
from sim_node.drives.base import WheeledDrive
from sim_node.maps.tank import Tank
from sim_node.observers.predator import Predator
from sim_node.simulation.engine import Engine
from sim_node.viewer import meshes, palette
from sim_node.viewer.meshes import Mesh

# A larger group is one mesh of few triangles.
MOST_DETAILED = 2000


class Part(NamedTuple):
    mesh: Mesh
    color: palette.Color | None = None  # None for the body's, or its LED's
    on_floor: bool = False  # stays at z = 0, as a fish's shadow does


@dataclass(frozen=True, eq=False)
class Look:
    group: GroupModel
    parts: tuple[Part, ...]  # the first is what a user takes hold of
    middle: float  # m from a body's z up to its middle


def _robot(body: Body, fittings: list[Mesh], corners: int) -> list[Part]:
    if body.look in ("ball", "cone"):
        nose = meshes.plate(meshes.arrowhead(body) * 0.6, 1.02 * body.height)
        return [Part(meshes.solid(body, corners)), Part(nose, palette.DARK)]
    outline, height = body.outline(corners), body.height
    return [
        Part(meshes.prism(meshes.shrunk(outline, 0.9), 0.3 * height, height)),
        Part(meshes.joined(meshes.prism(outline, 0, 0.35 * height), *fittings), palette.DARK),
        Part(meshes.prism(meshes.arrowhead(body), height, 1.04 * height), palette.LIGHT),
    ]


def _plain(group: GroupModel) -> Mesh:
    body = group.body
    if group.kind == OBJECT or len(body.polygon):
        return meshes.solid(body, 8)
    # A drop, whose point is the heading.
    return meshes.prism(
        body.radius * np.array([[1, 0], [-0.4, 0.9], [-1, 0.3], [-1, -0.3], [-0.4, -0.9]]), 0, body.height
    )


def _parts(engine: Engine, group: GroupModel) -> list[Part]:
    body, corners = group.body, 32 if group.count <= 100 else 14
    if group.count > MOST_DETAILED:
        return [Part(_plain(group))]
    if group.kind == PERSON:
        return [Part(meshes.torso(body)), Part(meshes.head(body), palette.SKIN)]
    if group.kind == OBJECT:
        return [Part(meshes.solid(body, corners))]
    drive = engine.crews[group.name].drive if group.name in engine.crews else None
    grippers = [gripper.params for gripper in engine.world.plugins_of(Gripper, group.name)]
    fittings = [meshes.jaws(each.mount, each.depth, each.width, body.height) for each in grippers]
    if isinstance(drive, WheeledDrive) and len(body.polygon):
        fittings += meshes.wheels(drive.wheel_mounts(), drive.wheel_radii())
    return _robot(body, fittings, corners)


def look_of(engine: Engine, group: GroupModel) -> Look:
    body = group.body
    if not isinstance(engine.world.map, Tank):
        return Look(group, tuple(_parts(engine, group)), body.height / 2)
    if group.kind != OBJECT or engine.world.plugins_of(Predator, group.name):
        mesh = meshes.fish(body)
    else:
        mesh = meshes.solid(body).moved(0, 0, -body.height / 2)
    shadow = [Part(meshes.shadow(body), palette.SHADOW, True)] if group.count <= MOST_DETAILED else []
    return Look(group, (Part(mesh), *shadow), 0.0)


def around_model(look: Look) -> tuple[Part, ...]:
    """What is still drawn where a model replaces the shape: for a robot, a plate in its LED's colour."""
    body, shadows = look.group.body, tuple(part for part in look.parts if part.on_floor)
    if look.group.kind == OBJECT or not look.middle:
        return shadows
    return (Part(meshes.prism(body.outline(), 0, 0.02 * body.height)),)
