"""/clock, at most 100 times a second."""

from __future__ import annotations

import math
import time

from rclpy.qos import QoSProfile

from sim_node.messages.catalogue import CLOCK_TOPIC, clock_message
from sim_node.ros.inboxes import FleetNode

INTERVAL = 0.01
# While the world stands still the time is repeated this often, for nodes that start late.
REPEAT = 0.5


class ClockPublisher:
    def __init__(self, node: FleetNode) -> None:
        self._publisher = node.open_outlet("rosgraph_msgs/msg/Clock", CLOCK_TOPIC, QoSProfile(depth=1))
        self._latest = self._sent = 0
        self._allowed_at = self._sent_at = -math.inf

    def advance(self, nanoseconds: int, urgent: bool = False) -> None:
        """The limit holds in simulated and in wall time, unless a node must have this time to answer."""
        self._latest = nanoseconds
        if urgent or (abs(nanoseconds - self._sent) >= INTERVAL * 1e9 and time.monotonic() >= self._allowed_at):
            self._send()

    def idle(self) -> None:
        """Send a time that was held back, or repeat the last while the world stands still."""
        held_back = abs(self._latest - self._sent) >= INTERVAL * 1e9
        if self._latest and time.monotonic() - self._sent_at >= (2 * INTERVAL if held_back else REPEAT):
            self._send()

    def _send(self) -> None:
        self._sent, self._sent_at = self._latest, time.monotonic()
        # Counting from when it was allowed lets a 100 Hz world through in spite of jitter.
        self._allowed_at = min(max(self._allowed_at, self._sent_at - INTERVAL / 2), self._sent_at) + INTERVAL
        self._publisher.publish(clock_message(self._latest))
