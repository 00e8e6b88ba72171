"""What the server owes one client."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator

from sim_node.frontends.tcp.connection import Connection
from sim_node.frontends.tcp.feeds import Subscription

# A client that is owed this many answers is not listened to until it has read some.
MAX_OWED = 32
# The work that one client gets before the next has its turn: bytes, or lines if those come first.
SLICE_BYTES, SLICE_LINES = 8192, 64


class Client:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.subscriptions: dict[str, Subscription] = {}
        self.steps_left = 0
        # Iterators, so that a long answer takes no memory or time until there is room to send it.
        self._owed: collections.deque[Iterator[bytes]] = collections.deque()

    def owe(self, lines: Iterable[bytes]) -> None:
        self._owed.append(iter(lines))

    def owe_news(self) -> None:
        for subscription in self.subscriptions.values():
            self.owe(subscription.news())

    @property
    def is_idle(self) -> bool:
        return not self._owed and not self.steps_left

    @property
    def wants_step(self) -> bool:
        """Its steps begin once it has been told of the world as it was before them."""
        return self.steps_left > 0 and not self._owed

    @property
    def can_be_heard(self) -> bool:
        """Lines after a `step` wait for it, so that a client may send a whole script at once."""
        return not self.steps_left and len(self._owed) < MAX_OWED and self.connection.has_line

    @property
    def can_be_told(self) -> bool:
        return bool(self._owed) and self.connection.has_room

    @property
    def is_finished(self) -> bool:
        connection = self.connection
        if connection.overdue:
            return True
        if connection.broken:
            # The inputs that it sent just before it left still count.
            return self.steps_left > 0 or (not self.can_be_heard and (connection.ended or connection.has_line))
        return connection.ended and self.is_idle and not connection.has_line and not connection.unsent

    def hear(self) -> Iterator[bytes]:
        """One slice of its lines."""
        size = 0
        for _ in range(SLICE_LINES):
            if size >= SLICE_BYTES or not self.can_be_heard:
                return
            line = self.connection.take_line()
            size += len(line)
            yield line

    def tell(self) -> None:
        """Spell one slice of what it is owed."""
        unsent = self.connection.unsent
        enough = len(unsent) + SLICE_BYTES
        for _ in range(SLICE_LINES):
            if not self._owed or len(unsent) >= enough:
                return
            if (line := next(self._owed[0], None)) is None:
                self._owed.popleft()
            else:
                unsent += line
