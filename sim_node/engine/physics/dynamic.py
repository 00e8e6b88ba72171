"""Bodies with mass and friction that push each other.

In each substep robots take their drive's velocity, pymunk corrects the velocities for contacts,
and the bodies then move and are kept apart. Moving last, unlike pymunk alone, lets a command act in
the step that it is given, and keeps a robot that presses on a wall outside it.
"""

from __future__ import annotations

import math

import numpy as np

from sim_node.core.model import Model
from sim_node.core.state import Arrays
from sim_node.engine.kernels import substeps
from sim_node.engine.kernels.gaps import TOUCH
from sim_node.engine.physics.base import Physics
from sim_node.engine.physics.solver import GRAVITY, ContactSolver
from sim_node.maps.base import Map

# pymunk has no continuous collision, so a substep moves nothing further than this share of the
# smallest inradius. Two bodies that meet head on then cannot swap sides.
TRAVEL = 0.4
MAX_SUBSTEPS = 2000


class Dynamic(Physics):
    def __init__(self, model: Model, map: Map, bodies: Arrays) -> None:
        super().__init__(model, map, bodies)
        handling = [model.per_body(name) for name in ("follows_target", "floor_friction", "damping", "rest_speed")]
        self._handling = np.column_stack(handling) * (1, GRAVITY, 1, 1)
        self._travel = TRAVEL * float(model.shapes.inradius.min(initial=1e3))
        self._start = np.empty((model.body_count, 2))
        self._pushes = np.zeros((model.body_count, 2))
        self._solver = ContactSolver(model, self.walls, bodies.pose, bodies.velocity)
        # Compile now what the first contact will need, so that a world in real time does not stall then.
        substeps.separate(
            model.shapes, bodies.pose, self._start, self.walls, self._pairs[:0], self._pushes, self._near_wall
        )

    def _move(self) -> None:
        shapes, bodies = self.shapes, self.bodies
        pose, velocity = bodies.pose, bodies.velocity
        fastest = substeps.fastest_rim(shapes, velocity, bodies.target)
        count = min(max(math.ceil(fastest * self.model.step / self._travel), 1), MAX_SUBSTEPS)
        dt = self.model.step / count
        for _ in range(count):
            substeps.drive(shapes, pose, bodies.target, bodies.contact, bodies.powered, self._handling, dt, velocity)
            for push in self.pushers:
                push(dt)
            self._solver.solve(bodies.contact, dt)
            substeps.advance(shapes, pose, velocity, dt, self.walls, self._start, self._near_wall)
            # The margin covers bodies that separating brings together.
            pairs = self._pairs_within(2 * fastest * dt + TOUCH)
            if len(pairs):
                substeps.separate(shapes, pose, self._start, self.walls, pairs, self._pushes, self._near_wall)
            self._find_contacts(pairs)

    def _find_contacts(self, pairs: np.ndarray) -> np.ndarray:
        new_walls = super()._find_contacts(pairs)
        if len(new_walls):
            self._solver.add_walls(self.walls.segments[new_walls])
        return new_walls
