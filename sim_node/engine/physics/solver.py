"""pymunk as a contact solver: poses and velocities in, velocities that respect the contacts out.

Its space holds only the walls that have been touched, and proxies for the bodies that touch
something now. So its cost follows the number of contacts, and not the size of the world.
"""

from __future__ import annotations

import weakref

import numpy as np
import pymunk
import pymunk.batch
from pymunk.batch import BodyFields

from sim_node.core.model import OBJECT, GroupModel, Model
from sim_node.engine.kernels.gaps import TOUCH
from sim_node.engine.kernels.proxies import IDLE, Lending, lend, pack, unpack
from sim_node.engine.kernels.walls import Walls

GRAVITY = 9.81
# Shapes are this much fatter in pymunk, so that it sees every contact that we do without any overlap.
SKIN = 0.6 * TOUCH
# Above this many bodies a spatial hash beats pymunk's tree of boxes.
HASH_FROM = 200
# Iterations for equal masses, and the most that iterations times bodies may come to for unequal ones.
ITERATIONS, MAX_WORK = 10, 100_000

_READ = BodyFields.VELOCITY | BodyFields.ANGULAR_VELOCITY
_WRITTEN = BodyFields.ANGLE | BodyFields.POSITION | _READ

# pymunk 7.4 never frees a Buffer, so those of a solver that is gone serve the next. They carry nothing over.
_spare_buffers: list[tuple[pymunk.batch.Buffer, pymunk.batch.Buffer]] = []


def _buffers_for(owner: object) -> tuple[pymunk.batch.Buffer, pymunk.batch.Buffer]:
    try:
        buffers = _spare_buffers.pop()
    except IndexError:
        buffers = pymunk.batch.Buffer(), pymunk.batch.Buffer()
    weakref.finalize(owner, _spare_buffers.append, buffers)
    return buffers


class ContactSolver:
    def __init__(self, model: Model, walls: Walls, pose: np.ndarray, velocity: np.ndarray) -> None:
        self._groups, self._pose, self._velocity = list(model.groups.values()), pose, velocity
        self._space = pymunk.Space()
        # Overlaps are undone outside pymunk, where the walls always win.
        self._space.collision_slop = 1e9
        self._floor = pymunk.Body(body_type=pymunk.Body.STATIC)
        self._space.add(self._floor)
        self._hash_cell, radii = np.inf, model.shapes.radius
        if len(radii) > HASH_FROM and radii.max() < 8 * radii.min():
            self._hash_cell = 4 * float(radii.mean())
            self._space.use_spatial_hash(self._hash_cell, 2 * len(radii))
        pitch = 5 * float(radii.max(initial=0.0))
        self._parking = np.array([walls.boxes[0, 0], walls.boxes[0, 3] + 10 * pitch, pitch])
        made_of = model.constants
        self._drags = (made_of["kind"] == OBJECT) & (made_of["floor_friction"] > 0) & ~made_of["static"]
        self._lending = Lending(
            group=model.per_body(np.arange(len(self._groups))),
            drags=model.per_body(self._drags),
            proxy=np.full(model.body_count, IDLE),
            borrower=np.empty(0, np.int64),
            next_idle=np.empty(0, np.int64),
            first_idle=np.full(len(self._groups), IDLE),
            short_by=np.zeros(len(self._groups), np.int64),
            borrowing=np.zeros(len(self._groups), np.bool_),
        )
        self._read, self._written = _buffers_for(self)
        self._records = np.zeros((1, 6))
        self._written.set_float_buf(self._records.reshape(-1))
        self._busy = False
        # Compile now what the first contact will need, so that a world in real time does not stall then.
        pack(self._lending, pose, velocity, 0.0, self._parking, self._records)
        unpack(self._lending, np.empty(0), velocity)

    def _add_proxies(self) -> None:
        lending, chains = self._lending, self._lending.next_idle.tolist()
        for index, group in enumerate(self._groups):
            # Some to spare, so that a growing crowd does not need this in every substep.
            for _ in range(lending.short_by[index] + len(chains) // 8 if lending.short_by[index] else 0):
                place = np.add(self._parking[:2], (len(chains) * self._parking[2], 0))
                self._add_body(group, self._drags[index], place)
                chains.append(lending.first_idle[index])
                lending.first_idle[index] = len(chains) - 1
        borrower = np.pad(lending.borrower, (0, len(chains) - len(lending.borrower)), constant_values=IDLE)
        self._lending = lending._replace(borrower=borrower, next_idle=np.array(chains, np.int64))
        # pymunk lists bodies in the order added, and then the static floor. It does not check the length.
        self._records = np.zeros((len(chains) + 1, 6))
        self._written.set_float_buf(self._records.reshape(-1))

    def _add_body(self, group: GroupModel, drags: bool, position: np.ndarray) -> None:
        made_of = group.body
        # Kinematic and not static, because it is moved to wherever it is needed.
        kind = pymunk.Body.KINEMATIC if made_of.static else pymunk.Body.DYNAMIC
        body = pymunk.Body(made_of.mass, made_of.moment, kind)
        body.position = tuple(position)
        corners = [tuple(corner) for corner in made_of.polygon.tolist()]
        shape = pymunk.Poly(body, corners, radius=SKIN) if corners else pymunk.Circle(body, made_of.radius + SKIN)
        shape.friction, shape.elasticity = made_of.friction, made_of.restitution
        self._space.add(body, shape)
        if drags:
            # Dry friction is a joint to the floor that gives way above a force.
            grip = made_of.floor_friction * made_of.mass * GRAVITY
            sliding = pymunk.PivotJoint(self._floor, body, (0, 0), (0, 0))
            spinning = pymunk.GearJoint(self._floor, body, 0, 1)
            sliding.max_force, spinning.max_force = grip, grip * (made_of.radius + made_of.inradius) / 3
            sliding.max_bias = spinning.max_bias = 0
            self._space.add(sliding, spinning)

    def add_walls(self, segments: np.ndarray) -> None:
        """Add (m, 4) segments."""
        for segment in segments:
            # A slanted wall would fill every hash cell of its bounding box.
            slant = np.abs(segment[2:] - segment[:2]).min()
            points = np.linspace(segment[:2], segment[2:], 2 + int(slant / (8 * self._hash_cell))).tolist()
            for start, end in zip(points, points[1:]):
                wall = pymunk.Segment(self._floor, start, end, SKIN)
                wall.friction = wall.elasticity = 1.0
                self._space.add(wall)

    def _iterations(self, bodies: int) -> int:
        """A light body between a heavy one and a wall passes on only its share of the push in each iteration."""
        involved = zip(self._groups, self._lending.borrowing.tolist())
        masses = [group.body.mass for group, borrows in involved if borrows and not group.body.static] or [1.0]
        return int(max(ITERATIONS, min(ITERATIONS * max(masses) / min(masses), MAX_WORK / max(bodies, 20))))

    def solve(self, contact: np.ndarray, dt: float) -> None:
        """Change the velocities by the impulses of contacts and floor friction over dt."""
        needing = lend(self._lending, contact, self._velocity)
        if not needing and not self._busy:
            return
        if self._lending.short_by.any():
            self._add_proxies()
            lend(self._lending, contact, self._velocity)
        self._busy = needing > 0
        self._space.iterations = self._iterations(needing)
        pack(self._lending, self._pose, self._velocity, dt, self._parking, self._records)
        pymunk.batch.set_space_bodies(self._space, _WRITTEN, self._written)
        self._space.step(dt)
        self._read.clear()
        pymunk.batch.get_space_bodies(self._space, _READ, self._read)
        unpack(self._lending, np.frombuffer(self._read.float_buf()), self._velocity)
