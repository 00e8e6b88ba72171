"""What each group looks like: the meshes that are drawn once for every member."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sim_node.core.model import OBJECT, PERSON, Body, GroupModel
from sim_node.frontends.viewer.scene import meshes, palette
from sim_node.frontends.viewer.scene.meshes import Mesh
from sim_node.maps.tank import Tank
from sim_node.simulation.view import WorldView

# A larger group is one mesh of few triangles.
MAX_DETAILED = 2000


class Part(NamedTuple):
    mesh: Mesh
    color: palette.Color | None = None  # None for the body's, or its LED's
    on_floor: bool = False  # stays at z = 0, as a fish's shadow does


@dataclass(frozen=True, eq=False)
class Appearance:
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


def _parts(view: WorldView, group: GroupModel) -> list[Part]:
    body, corners = group.body, 32 if group.count <= 100 else 14
    if group.count > MAX_DETAILED:
        return [Part(_plain(group))]
    if group.kind == PERSON:
        return [Part(meshes.torso(body)), Part(meshes.head(body), palette.SKIN)]
    if group.kind == OBJECT:
        return [Part(meshes.solid(body, corners))]
    fleet = view.fleets[group.name].info
    fittings = [meshes.jaws(*each.jaws, body.height) for each in fleet.actuators.values() if each.jaws]
    if len(body.polygon):
        fittings += meshes.wheels(fleet.drive.wheels)
    return _robot(body, fittings, corners)


def appearance_of(view: WorldView, group: GroupModel) -> Appearance:
    body = group.body
    if not isinstance(view.map, Tank):
        return Appearance(group, tuple(_parts(view, group)), body.height / 2)
    if group.kind != OBJECT or group.name in view.predators:
        mesh = meshes.fish(body)
    else:
        mesh = meshes.solid(body).moved(0, 0, -body.height / 2)
    shadow = [Part(meshes.shadow(body), palette.SHADOW, True)] if group.count <= MAX_DETAILED else []
    return Appearance(group, (Part(mesh), *shadow), 0.0)


def around_model(look: Appearance) -> tuple[Part, ...]:
    """What is still drawn where a model replaces the shape: for a robot, a plate in its LED's colour."""
    body, shadows = look.group.body, tuple(part for part in look.parts if part.on_floor)
    if look.group.kind == OBJECT or not look.middle:
        return shadows
    return (Part(meshes.prism(body.outline(), 0, 0.02 * body.height)),)
