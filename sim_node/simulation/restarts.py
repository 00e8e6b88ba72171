"""Starts one robot anew while its world goes on, in an engine with any number of worlds."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from sim_node.core.errors import InputError
from sim_node.core.model import GroupModel
from sim_node.engine.placement import free_pose
from sim_node.engine.world import TOLERANCE, World, checked_pose
from sim_node.simulation.engine import Engine


def _own_world(engine: Engine, row: int) -> tuple[World, np.ndarray, int]:
    """A body's world as one on its own, the engine's rows of that world's bodies, and the body's row there."""
    world = engine.world
    if world.model.worlds == 1:
        return world, np.arange(world.model.body_count), row
    (number,), (own,) = np.nonzero(world.model.world_rows == row)
    alone, rows = engine.one_world, world.model.world_rows[number]
    alone.bodies.pose = world.bodies.pose[rows]
    return alone, rows, int(own)


def _group_of(world: World, row: int) -> GroupModel:
    return next(group for group in world.model.groups.values() if row < group.rows.stop)


def _random_pose(engine: Engine, alone: World, own: int, rng: np.random.Generator) -> tuple[float, float, float]:
    group = _group_of(alone, own)
    if (pose := free_pose(alone, group, own, engine.scenario.plans[group.name].start.zone, rng)) is None:
        raise InputError(f"there is no room for {alone.model.name_of(own)}. Use fewer bodies, or a larger map.")
    return pose


def _restart(engine: Engine, row: int, pose: Sequence[float], rng: np.random.Generator) -> None:
    world, group = engine.world, _group_of(engine.world, row)
    member, bodies = row - group.rows.start, world.bodies
    bodies.pose[row] = pose
    bodies.velocity[row] = bodies.twist[row] = bodies.target[row] = bodies.touching[row] = 0
    world.state.clear_row(group.name, member)
    world.displaced()
    # The stream's position makes a seed for the new episode's settings, without a draw that would move later places.
    engine.start_members(group.name, slice(member, member + 1), rng.bit_generator.state["state"]["state"])


def respawn_robot(engine: Engine, row: int, rng: np.random.Generator) -> None:
    """At a random free place of its group's zone, with its odometry, sensors and memory as they were at first."""
    alone, _, own = _own_world(engine, row)
    _restart(engine, row, _random_pose(engine, alone, own, rng), rng)


def put_robot(
    engine: Engine, row: int, pose: Sequence[float], fixed: Collection[int], rng: np.random.Generator
) -> None:
    """Start it at a pose. Bodies that were put there at random make way, unless their rows are `fixed`."""
    (alone, rows, own), pose = _own_world(engine, row), checked_pose(pose)
    alone.bodies.pose[own] = pose
    for other in np.flatnonzero(alone.gaps(own, 0.0)[1] < -TOLERANCE).tolist():
        group = _group_of(alone, other)
        if rows[other] not in fixed and other - group.rows.start >= len(engine.scenario.plans[group.name].start.poses):
            alone.bodies.pose[other] = elsewhere = _random_pose(engine, alone, other, rng)
            _restart(engine, int(rows[other]), elsewhere, rng)
    if obstacle := alone.obstacle(own, pose):
        raise InputError(f"{alone.model.name_of(own)} at ({pose[0]:g}, {pose[1]:g}) {obstacle}. Choose a free place.")
    _restart(engine, row, pose, rng)
