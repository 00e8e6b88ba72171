"""Relays a ROS topic between robots that are in range of each other. The messages stay bytes, of whatever type."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Sequence

import numpy as np

from sim_node.core.streams import Streams
from sim_node.engine.kernels.sensors.detections import find_in_sight
from sim_node.ros.messages.names import names_in
from sim_node.ros.messages.stream import Stamps, Stream
from sim_node.scenario.schema import RadioSettings
from sim_node.simulation.view import WorldView


class Radio(Stream):
    """Each robot's nodes publish and subscribe on one topic, so all that we publish there comes back to us."""

    depth = 1000

    def __init__(self, settings: RadioSettings) -> None:
        self.settings, self.message_type = settings, "{}/msg/{}".format(*settings.type.replace("/msg/", "/").split("/"))
        self._on_air: collections.deque[tuple[int, str, bytes]] = collections.deque()  # the tick, the receiver
        self._echoes: collections.Counter[tuple[str, bytes]] = collections.Counter()
        self._sent: list[tuple[int, bytes]] = []

    def rebuild(self, view: WorldView, seed: int, was_reset: bool) -> None:
        self._view, self._seed = view, seed
        fleets = [fleet for fleet in view.fleets.values() if not fleet.plan.ros.mirror]
        self.robots = [
            (fleet, index, robot) for fleet in fleets for index, robot in enumerate(names_in(fleet.group, fleet.plan))
        ]
        self.topics = [robot.topic(self.settings.topic) for *_, robot in self.robots]
        self._rows = np.array([fleet.group.rows.start + index for fleet, index, _ in self.robots], np.int64)
        self._numbers = {robot.name: number for number, (*_, robot) in enumerate(self.robots)}
        if was_reset:
            self._on_air.clear()

    def is_echo(self, robot: str, message: bytes) -> bool:
        if not self._echoes[key := (robot, message)]:
            return False
        self._echoes[key] -= 1
        if not self._echoes[key]:
            del self._echoes[key]
        return True

    def send(self, robot: str, message: bytes) -> None:
        self._sent.append((self._numbers[robot], message))

    def transmit(self) -> None:
        """Call before a step. Who hears a message depends on where the robots are now."""
        if not self._sent:
            return
        settings, clock, places = self.settings, self._view.clock, self._view.bodies.pose[self._rows, :2]
        rng, due = (
            Streams(self._seed).fresh(f"radio/{settings.topic}", clock.tick),
            clock.tick + max(clock.ticks(settings.latency), 1),
        )
        for sender, message in sorted(self._sent, key=lambda each: each[0]):
            hears = np.hypot(*(places - places[sender]).T) <= settings.range
            hears &= rng.random(len(hears)) >= settings.loss
            hears[sender] = False
            if settings.line_of_sight:
                find_in_sight(self._view.map.walls, np.ascontiguousarray(places), sender, hears)
            self._on_air.extend((due, self.robots[receiver][2].name, message) for receiver in np.flatnonzero(hears))
        self._sent.clear()

    def due(self, tick: int) -> bool:
        return bool(self._on_air) and self._on_air[0][0] <= tick

    def messages(self, wanted: Sequence[int], stamps: Stamps) -> Iterable[tuple[int, bytes]]:
        while self.due(stamps.clock.tick):
            _, receiver, message = self._on_air.popleft()
            if receiver in self._numbers:
                self._echoes[receiver, message] += 1
                yield self._numbers[receiver], message
