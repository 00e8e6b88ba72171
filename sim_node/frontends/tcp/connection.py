"""One client's socket as lines in and bytes out. Nothing here blocks or grows without bound."""

from __future__ import annotations

import socket
import time

from sim_node.core import limits

MAX_LINE = limits.LINE_BYTES
# Bytes that may wait for a client, here and again in the kernel. More would only make a slow reader's news older.
BACKLOG = 256 * 1024
# Seconds left to a client that has ended its input. It may still be reading, or it may have gone.
LINGER = 5.0


class Connection:
    def __init__(self, peer: socket.socket) -> None:
        peer.setblocking(False)
        self.socket = peer
        self.unread = bytearray()
        self.unsent = bytearray()
        self.broken = False  # whether nothing more can be sent
        self._ended_at: float | None = None
        self._skipping = False  # inside a line that is too long

    @property
    def ended(self) -> bool:
        """Whether no more input will come."""
        return self._ended_at is not None

    @property
    def overdue(self) -> bool:
        return self._ended_at is not None and time.monotonic() - self._ended_at > LINGER

    @property
    def wants_input(self) -> bool:
        """Not reading is what slows a flood down: the sender's own writes then wait."""
        return not self.ended and len(self.unread) <= MAX_LINE

    @property
    def has_line(self) -> bool:
        return len(self.unread) > MAX_LINE or b"\n" in self.unread

    @property
    def has_room(self) -> bool:
        return not self.broken and len(self.unsent) < BACKLOG

    def receive(self) -> None:
        try:
            data = self.socket.recv(MAX_LINE)
        except BlockingIOError:
            return
        except OSError:
            data, self.broken = b"", True
        self.unread += data
        if not data:
            self._ended_at = time.monotonic()

    def take_line(self) -> bytes:
        """The next line, given `has_line`. One that is too long comes as empty lines."""
        end = self.unread.find(b"\n")
        if end < 0:
            self.unread.clear()
            self._skipping = True
            return b""
        line = b"" if self._skipping or end > MAX_LINE else bytes(self.unread[:end])
        del self.unread[: end + 1]
        self._skipping = False
        return line

    def flush(self) -> None:
        if not self.unsent:
            return
        try:
            del self.unsent[: self.socket.send(self.unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.broken = True
            self.unsent.clear()
