"""pymunk as a contact solver: poses and velocities in, velocities that respect the contacts out."""

from __future__ import annotations

import numpy as np
import pymunk
import pymunk.batch
from pymunk.batch import BodyFields

from sim_node.core.model import OBJECT, Body, Model
from sim_node.kernels.gaps import TOUCH
from sim_node.kernels.substeps import pack_for_solver, unpack_from_solver

GRAVITY = 9.81
# Shapes are this much fatter in pymunk, so that it sees every contact that we do without any overlap.
SKIN = 0.6 * TOUCH
# Above this many bodies a spatial hash beats pymunk's tree of boxes.
HASH_FROM = 200

_READ = BodyFields.VELOCITY | BodyFields.ANGULAR_VELOCITY
_WRITTEN = BodyFields.ANGLE | BodyFields.POSITION | _READ


class ContactSolver:
    def __init__(self, model: Model, pose: np.ndarray) -> None:
        self._space = space = pymunk.Space()
        # Overlaps are undone outside pymunk, where the walls always win.
        space.collision_slop = 1e9
        self._hash_cell = np.inf
        if model.body_count > HASH_FROM:
            radii = model.shapes.radius
            if radii.max() < 8 * radii.min():
                self._hash_cell = 4 * float(radii.mean())
                space.use_spatial_hash(self._hash_cell, 10 * model.body_count)
        self._floor = pymunk.Body(body_type=pymunk.Body.STATIC)
        space.add(self._floor)
        row_of = {self._floor.id: -1}
        for group in model.groups.values():
            for row in range(group.rows.start, group.rows.stop):
                row_of[self._add_body(group.body, pose[row], rests_on_floor=group.kind == OBJECT).id] = row
        self._read = pymunk.batch.Buffer()
        pymunk.batch.get_space_bodies(space, BodyFields.BODY_ID, self._read)
        self._rows = np.array([row_of[key] for key in np.frombuffer(self._read.int_buf(), np.uintp).tolist()])
        self._records = np.zeros((len(self._rows), 6))
        self._written = pymunk.batch.Buffer()
        self._written.set_float_buf(self._records.reshape(-1))

    def _add_body(self, made_of: Body, pose: np.ndarray, rests_on_floor: bool) -> pymunk.Body:
        corners = [tuple(corner) for corner in made_of.polygon.tolist()]
        if made_of.static:
            # Kinematic and not static, because a teleport or a mirrored robot may move it.
            body = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        else:
            body = pymunk.Body(made_of.mass, made_of.moment)
        body.position, body.angle = (pose[0], pose[1]), pose[2]
        shape = pymunk.Poly(body, corners, radius=SKIN) if corners else pymunk.Circle(body, made_of.radius + SKIN)
        shape.friction, shape.elasticity = made_of.friction, made_of.restitution
        self._space.add(body, shape)
        if rests_on_floor and made_of.floor_friction and not made_of.static:
            # Dry friction is a joint to the floor that gives way above a force.
            floor, grip = self._floor, made_of.floor_friction * made_of.mass * GRAVITY
            sliding, spinning = (
                pymunk.PivotJoint(floor, body, (0, 0), (0, 0)),
                pymunk.GearJoint(floor, body, 0, 1),
            )
            sliding.max_force, spinning.max_force = grip, grip * (made_of.radius + made_of.inradius) / 3
            sliding.max_bias = spinning.max_bias = 0
            self._space.add(sliding, spinning)
        return body

    def add_walls(self, segments: np.ndarray) -> None:
        """Add (m, 4) segments. Only walls that something has touched are needed, which keeps large maps light."""
        for segment in segments:
            # A slanted wall would fill every hash cell of its bounding box.
            slant = np.abs(segment[2:] - segment[:2]).min()
            points = np.linspace(segment[:2], segment[2:], 2 + int(slant / (8 * self._hash_cell))).tolist()
            for start, end in zip(points, points[1:]):
                wall = pymunk.Segment(self._floor, start, end, SKIN)
                wall.friction = wall.elasticity = 1.0
                self._space.add(wall)

    def solve(self, pose: np.ndarray, velocity: np.ndarray, dt: float) -> None:
        """Change velocity (n, 3) by the impulses of contacts and floor friction over dt."""
        pack_for_solver(pose, velocity, self._rows, dt, self._records)
        pymunk.batch.set_space_bodies(self._space, _WRITTEN, self._written)
        self._space.step(dt)
        self._read.clear()
        pymunk.batch.get_space_bodies(self._space, _READ, self._read)
        unpack_from_solver(np.frombuffer(self._read.float_buf()), self._rows, velocity)
