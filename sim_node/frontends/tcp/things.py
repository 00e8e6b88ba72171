"""The `world` feed: bodies and walls."""

from __future__ import annotations

import math
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sim_node.frontends.tcp.beings import Beings
from sim_node.frontends.tcp.feeds import Table
from sim_node.frontends.tcp.wire import encode, real

# Fixed, so that a thing has the same id in every run.
NAMESPACE = uuid.UUID("6f1d2c0e-8a57-4b39-9d64-3c5e7a10b2f8")


class Thing(NamedTuple):
    """The shape is part of its identity, because a deleted body's name may be given to another kind."""

    name: str
    is_being: bool
    shape: str


def _uuid(name: str) -> str:
    return f"{{{uuid.uuid5(NAMESPACE, name)}}}"


def _shape(corners: Iterable[Sequence[float]]) -> str:
    return '"shape" : [ ' + ", ".join(f'{{ "x" : {real(x)}, "y" : {real(y)} }}' for x, y in corners) + " ], "


def _from_tip(outline: np.ndarray) -> np.ndarray:
    """Corners (k, 2) from the farthest on, or the highest of the farthest, which is how Flakysworld lists its own."""
    reach = np.hypot(*outline.T)
    first = np.where(reach > 0.9999 * reach.max(), outline[:, 1], -np.inf).argmax()
    return np.roll(outline, -first, axis=0)


def _line(thing_id: str, x: float, y: float, rotation: float, shape: str = "") -> bytes:
    """What `encode` would give, several times faster. Ids need no escaping."""
    return (
        f'{{ "position" : {{ "x" : {real(x)}, "y" : {real(y)} }}, "rotation" : {real(rotation)}, '
        f'{shape}"thing" : "{thing_id}", "type" : "thing" }}\n'
    ).encode()


def wall_lines(segments: np.ndarray) -> Iterator[bytes]:
    """Segments (m, 4) in the map frame, each as a thing that lies along its own y axis."""
    for index, segment in enumerate(segments):
        ax, ay, bx, by = segment.tolist()
        half, rotation = math.hypot(bx - ax, by - ay) / 2, (math.atan2(by - ay, bx - ax) - math.pi / 2) % math.pi
        yield _line(_uuid(f"wall {index}"), (ax + bx) / 2, (ay + by) / 2, rotation, _shape([(0, half), (0, -half)]))


class Things(Table[Thing]):
    """A row for each body, in the world's order."""

    def __init__(self, beings: Beings, earlier: Things | None = None) -> None:
        """Bodies that were in `earlier` keep their count of whole turns."""
        self._world = beings.view
        keys = []
        for name, group in self._world.model.groups.items():
            shape, is_being = _shape(_from_tip(group.body.outline()).tolist()), name in beings.groups
            names = [being.name for being in beings.groups[name]] if is_being else group.names
            keys += [Thing(own, is_being, shape) for own in names]
        super().__init__(keys)
        self._ids: dict[Thing, str] = {}
        self._poses = np.full((len(keys), 3), np.nan)  # x, y and unwrapped yaw in the map frame, at the last look
        self._rotation = self._world.bodies.pose[:, 2].copy()  # (n,) rad, unwrapped, after the last step
        if earlier:
            known = dict(zip(earlier.keys, earlier._rotation.tolist()))
            self._rotation[:] = [known.get(key, yaw) for key, yaw in zip(keys, self._rotation.tolist())]

    def _unwrapped(self, near: np.ndarray) -> np.ndarray:
        yaw = self._world.bodies.pose[:, 2]
        return yaw + math.tau * np.rint((near - yaw) / math.tau)

    def count_turns(self) -> None:
        """Call after every step: the protocol's rotation does not wrap, and the world's yaw does."""
        self._rotation = self._unwrapped(self._rotation + self._world.bodies.twist[:, 2] * self._world.model.step)

    def look(self) -> np.ndarray:
        before = self._poses
        self._poses = np.column_stack([self._world.bodies.pose[:, :2], self._unwrapped(self._rotation)])
        return (self._poses != before).any(axis=1)

    def _id(self, thing: Thing) -> str:
        if thing not in self._ids:
            self._ids[thing] = thing.name if thing.is_being else _uuid(thing.name)
        return self._ids[thing]

    def spell(self, row: int) -> bytes:
        return _line(self._id(self.keys[row]), *self._poses[row].tolist())

    def introduce(self, row: int) -> bytes:
        x, y, rotation = self._poses[row].tolist()
        return _line(self._id(self.keys[row]), x, y, rotation, self.keys[row].shape)

    def farewell(self, key: Thing) -> bytes:
        return encode("thingremoved", thing=self._id(key))
