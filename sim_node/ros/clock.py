"""/clock, and the clocks that nodes in lockstep have to themselves."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable

from rclpy.qos import QoSProfile

from sim_node.ros.dds.subscriptions import FleetNode
from sim_node.ros.lockstep.graph import own_clock_topics
from sim_node.ros.messages.catalogue import CLOCK_TOPIC, clock_message
from sim_node.ros.publishers import Outgoing

CLOCK = "rosgraph_msgs/msg/Clock"
INTERVAL = 0.01
# While the world stands still the time is repeated this often, for nodes that start late.
REPEAT = 0.5


class ClockPublisher:
    def __init__(self, node: FleetNode) -> None:
        self._node = node
        shared = node.open_publisher(CLOCK, CLOCK_TOPIC, QoSProfile(depth=1))
        self._publishers = {shared.topic_name: shared}
        self.topics = [shared.topic_name]  # resolved, in a fixed order
        self._latest = self._sent = 0
        # Nanoseconds, by topic: the last time sent, and the greatest common divisor of all times sent.
        self._told: dict[str, int] = {}
        self._divisors: dict[str, int] = {}
        self._allowed_at = self._sent_at = self._advanced_at = -math.inf

    def rebuild(self, topics: Iterable[str]) -> None:
        """Publish also on those of these topics that are a node's own clock."""
        for topic in own_clock_topics(topics):
            if topic not in self._publishers:
                self._publishers[topic] = self._node.open_publisher(CLOCK, topic, QoSProfile(depth=1))
                self.topics = sorted(self._publishers)

    def has_told(self, topic: str, nanoseconds: int) -> bool:
        return self._told.get(topic) == nanoseconds

    def may_fire(self, topic: str, nanoseconds: int, timer_divisor: int) -> bool:
        """Whether a timer on this clock may have fallen due since its node was last told the time.

        A timer starts at a time that its node was told, so it fires only at multiples of what divides all those times
        and its period.
        """
        grid = math.gcd(self._divisors.get(topic, 0), timer_divisor)
        return bool(timer_divisor) and nanoseconds // grid != self._told.get(topic, 0) // grid

    def _note(self, topic: str, nanoseconds: int) -> None:
        self._told[topic], self._divisors[topic] = nanoseconds, math.gcd(self._divisors.get(topic, 0), nanoseconds)

    def message(self, topic: str, nanoseconds: int) -> Outgoing:
        self._note(topic, nanoseconds)
        return Outgoing(topic, self._publishers[topic], clock_message(nanoseconds))

    def advance(self, nanoseconds: int, urgent: bool = False, topics: Iterable[str] | None = None) -> None:
        """At most 100 Hz in simulated and in wall time, unless a node must have this time to answer."""
        self._latest, self._advanced_at = nanoseconds, time.monotonic()
        if urgent or (abs(nanoseconds - self._sent) >= INTERVAL * 1e9 and self._advanced_at >= self._allowed_at):
            self._send(nanoseconds, topics)

    def interpolate(self, speed: float, step: int, ticks: int) -> float:
        """Tick so many times in a step of `step` nanoseconds. Returns the wall seconds until the next tick."""
        period = step / ticks / speed / 1e9
        passed, part = divmod(time.monotonic() - self._advanced_at, period) if self._latest else (0.0, 0.0)
        if (now := self._latest + step * min(int(passed), ticks - 1) // ticks) > self._sent:
            self._send(now)
        return period - part

    def idle(self) -> None:
        """Send a time that was held back, or repeat the last while the world stands still."""
        held_back = self._latest - self._sent >= INTERVAL * 1e9
        if self._latest and time.monotonic() - self._sent_at >= (2 * INTERVAL if held_back else REPEAT):
            self._send(max(self._latest, self._sent))

    def _send(self, nanoseconds: int, topics: Iterable[str] | None = None) -> None:
        self._sent, self._sent_at = nanoseconds, time.monotonic()
        # Counting from when it was allowed lets a 100 Hz world through in spite of jitter.
        self._allowed_at = min(max(self._allowed_at, self._sent_at - INTERVAL / 2), self._sent_at) + INTERVAL
        message = clock_message(nanoseconds)
        for topic in self.topics if topics is None else topics:
            self._note(topic, nanoseconds)
            self._publishers[topic].publish(message)
