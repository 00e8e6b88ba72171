"""Puts a recording on the disk from a thread of its own, so that it arrives even while the world is paused."""

from __future__ import annotations

import collections
import functools
import threading
import time
from collections.abc import Callable
from pathlib import Path

from sim_node.recording.format import part_name
from sim_node.recording.parts import OpenPart

# A kill loses the part that is open and the one being written.
PART_SECONDS, PART_BYTES = 0.5, 16 * 2**20
# With more than these waiting, the world waits for the disk, so that memory stays flat.
MAX_WAITING = 2


class PartWriter:
    """Hold `lock` for all but `join`. After a failure nothing more is written, so there is no gap."""

    def __init__(self, folder: Path, part: OpenPart) -> None:
        self.lock, self.part = threading.Condition(), part
        self.failure: Exception | None = None
        self._folder, self._parts = folder, 0
        self._jobs: collections.deque[Callable[[], None]] = collections.deque()
        self._due, self._closing = time.monotonic() + PART_SECONDS, False
        self._thread = threading.Thread(target=self._work, name="sim-recorder", daemon=True)
        self._thread.start()

    def queue(self, job: Callable[[], None]) -> None:
        if not self.failure:
            self._jobs.append(job)
            self.lock.notify_all()

    def seal(self) -> None:
        part, self.part = self.part, OpenPart(self.part.layout, self.part.tracks)
        self.queue(functools.partial(part.write, self._folder / part_name(self._parts)))
        self._parts, self._due = self._parts + 1, time.monotonic() + PART_SECONDS

    def keep_up(self) -> None:
        """Call after adding to the part."""
        if self.part.size >= PART_BYTES:
            self.seal()
        while len(self._jobs) > MAX_WAITING:
            self.lock.wait()

    def wait_until_written(self) -> None:
        self.queue(lambda: None)
        while self._jobs:
            self.lock.wait()

    def seal_last(self, is_whole: bool) -> None:
        self.part.is_last, self._closing = is_whole, True
        self.seal()

    def join(self) -> None:
        self._thread.join()

    def _next_job(self) -> Callable[[], None] | None:
        with self.lock:
            while not (self._jobs or self._closing):
                if (left := self._due - time.monotonic()) <= 0 and self.part.size:
                    self.seal()
                else:
                    self.lock.wait(left if left > 0 else PART_SECONDS)
            self.lock.notify_all()
            return self._jobs.popleft() if self._jobs else None

    def _work(self) -> None:
        try:
            while job := self._next_job():
                job()
        except Exception as error:
            with self.lock:
                self.failure = error
                self._jobs.clear()
                self.lock.notify_all()
