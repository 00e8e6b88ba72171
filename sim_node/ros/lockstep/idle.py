"""Tells when a set of processes has finished its work, from Linux's /proc.

A message on loopback or in shared memory wakes its receiver before the send returns. So the work that a message
causes is done when every thread is asleep, and no process has used the CPU while we looked.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import platform
import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

import psutil

from sim_node.core.errors import SimError

# A thread in a wait that we have not seen before may be a callback that sleeps. It counts as busy until it has come
# back to that wait so often, or stayed in it so many seconds, that this must be where it rests.
MAX_RETURNS, MAX_TIMED_WAIT = 3, 1.0
MAX_SLEEP_RETURNS = 100
# The pauses between looks are as short as can be at first, and then grow to this many seconds.
QUICK_LOOKS, MAX_PAUSE = 40, 0.002
# The numbers of the system calls behind a lock or a condition variable, and behind sleep().
_FUTEX_CALL, *_SLEEP_CALLS = {
    "x86_64": (b"202", b"35", b"230", b"23", b"270"),
    "aarch64": (b"98", b"101", b"115", b"72"),
}.get(platform.machine(), (b"",))
# Fast DDS names its threads from version 2.13 on.
_MIDDLEWARE_THREAD = b"dds."


def can_watch() -> bool:
    return sys.platform == "linux" and all(
        os.path.exists(f"/proc/self/{name}") for name in ("schedstat", "syscall", "wchan")
    )


def _cpu_time(identifier: int, is_thread: bool) -> int:
    """Nanoseconds. This is the clock that clock_getcpuclockid or pthread_getcpuclockid would name."""
    return time.clock_gettime_ns(~identifier << 3 | (6 if is_thread else 2))


def _read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 512)
    finally:
        os.close(descriptor)


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


@functools.cache
def _kernel_names_waits() -> bool:
    """Some always say 0, as the others do for a moment after a thread lies down."""
    sleeper = threading.Thread(target=time.sleep, args=[0.2], daemon=True)
    sleeper.start()
    time.sleep(0.05)
    with contextlib.suppress(OSError):
        return _read(f"/proc/self/task/{sleeper.native_id}/wchan") != b"0"
    return False


class _Wait(NamedTuple):
    place: bytes  # empty for a wait that only another thread can end
    is_sleep: bool = False
    is_timed_lock: bool = False


class _Thread:
    def __init__(self, pid: int, tid: int) -> None:
        self.folder = f"/proc/{pid}/task/{tid}"
        # Kept open, because opening costs more than reading.
        self._stat = open(f"{self.folder}/stat", "rb", buffering=0)  # noqa: SIM115
        self.is_middleware = _read(f"{self.folder}/comm").startswith(_MIDDLEWARE_THREAD)
        self._channel = open(f"{self.folder}/wchan", "rb", buffering=0) if self.is_middleware else None  # noqa: SIM115
        # Libraries start threads that wake every few seconds to flush a log. The main thread's waits are the node's.
        self._is_nodes = pid == tid
        self._resting_places: set[bytes] = set()
        self._sleeping_places: set[bytes] = set()
        self._looked_at = b""
        # The wait that it is in, if that is not known as a resting place.
        self._place, self._since, self._returns = b"", 0.0, 0
        self._is_sleep = self._is_timed = self._can_wake = False

    @property
    def wakes_itself(self) -> bool:
        return self._is_nodes and self._can_wake

    def runs(self) -> bytes:
        """Changes whenever it has run."""
        return _read(f"{self.folder}/schedstat")

    def close(self) -> None:
        self._stat.close()
        if self._channel:
            self._channel.close()

    def holds_up_messages(self) -> bool:
        """Fast DDS sleeps while it checks a peer's shared memory, and its process cannot send until that is over."""
        channel = os.pread(self._channel.fileno(), 64, 0) if self._channel else b""
        if channel == b"0" and _kernel_names_waits():
            # A wait that the kernel has not named yet may be that sleep.
            return (wait := self._wait()) is None or wait.is_sleep
        return b"nanosleep" in channel

    def is_asleep(self) -> bool:
        state = os.pread(self._stat.fileno(), 48, 0).rpartition(b") ")[2][:1]
        if state in (b"Z", b"X"):
            raise ProcessLookupError
        return state == b"S"

    def _wait(self) -> _Wait | None:
        """None if it has woken, or the kernel cannot say yet."""
        try:
            call = _read(f"{self.folder}/syscall").split() if _FUTEX_CALL else None
        except PermissionError:  # Ubuntu shows this only to a process's ancestors
            call = None
        if call is None:
            channel = _read(f"{self.folder}/wchan")
            if channel == b"0":
                return None if _kernel_names_waits() else _Wait(b"")
            return _Wait(
                b"" if b"futex" in channel else channel, is_sleep=b"nanosleep" in channel or b"select" in channel
            )
        if len(call) < 9:
            return None
        # The stack pointer tells an executor's wait from a callback's that makes the same call.
        place = call[0] + call[7]
        if call[0] == _FUTEX_CALL:
            return _Wait(b"") if call[4] == b"0x0" else _Wait(place, is_timed_lock=True)
        return _Wait(place, is_sleep=call[0] in _SLEEP_CALLS)

    def is_resting(self, starting: bool, timeout: float) -> bool:
        """For a thread that is asleep: whether it waits for work, and not in the middle of some."""
        runs = self.runs()
        has_run, now = runs != self._looked_at, time.monotonic()
        if has_run:
            if not (wait := self._wait()):
                return False
            self._looked_at, (place, self._is_sleep, self._is_timed) = runs, wait
            self._can_wake = bool(place)
            if not place or place in self._resting_places:
                if self._place:
                    self._sleeping_places.add(self._place)
                self._place = b""
            elif place == self._place:
                self._returns += 1
            else:
                self._place, self._since, self._returns = place, now, 0
        if not self._place:
            return True
        if starting:
            # Only a sleep can be part of starting up. Any other wait is for work.
            is_at_rest = not self._is_sleep or self._returns >= MAX_RETURNS or now - self._since > timeout
        elif self._is_timed and self._place not in self._sleeping_places:
            is_at_rest = self._returns >= MAX_RETURNS or now - self._since > MAX_TIMED_WAIT
        else:
            is_at_rest = self._returns >= MAX_SLEEP_RETURNS
        if is_at_rest:
            self._is_nodes |= self._is_sleep or not starting
            self._resting_places.add(self._place)
            self._place = b""
        return is_at_rest


class _Process:
    def __init__(self, pid: int) -> None:
        self.pid, self.threads = pid, dict[int, _Thread]()
        self._rested_at = -1  # its CPU time when it was last found at rest

    def close(self) -> None:
        for thread in self.threads.values():
            thread.close()

    def cpu_time(self) -> int:
        return _cpu_time(self.pid, False)

    def _thread_ids(self) -> set[int]:
        return set(map(int, os.listdir(f"/proc/{self.pid}/task")))

    def list_threads(self) -> None:
        found = self._thread_ids()
        for tid in self.threads.keys() - found:
            self.threads.pop(tid).close()
        for tid in found - self.threads.keys():
            self.threads[tid] = _Thread(self.pid, tid)

    def is_asleep(self) -> bool:
        return all(thread.is_asleep() for thread in self.threads.values())

    def is_resting(self, cpu_time: int, starting: bool, timeout: float) -> bool:
        if cpu_time == self._rested_at:
            return True
        if os.stat(f"/proc/{self.pid}/task").st_nlink - 2 != len(self.threads):
            self.list_threads()
            return False
        # Every one is asked, so that all their waits are timed at once.
        own = [thread.is_resting(starting, timeout) for thread in self.threads.values() if not thread.is_middleware]
        if not all(own) or self.holds_up_messages():
            return False
        self._rested_at = cpu_time
        return True

    def holds_up_messages(self) -> bool:
        return any(thread.holds_up_messages() for thread in self.threads.values())


class _OwnProcess(_Process):
    """The threads of this process that take messages in: the middleware's, and the executor's."""

    def __init__(self, executor_threads: Callable[[threading.Thread], bool]) -> None:
        super().__init__(os.getpid())
        self._is_executors, self._count = executor_threads, 0

    def cpu_time(self) -> int:
        return sum(_cpu_time(tid, True) for tid in self.threads)

    def _thread_ids(self) -> set[int]:
        every = super()._thread_ids()
        self._count = len(every)
        return every - {thread.native_id for thread in threading.enumerate() if not self._is_executors(thread)}

    def is_resting(self, cpu_time: int, starting: bool, timeout: float) -> bool:
        if os.stat("/proc/self/task").st_nlink - 2 == self._count:
            return not self.holds_up_messages()
        self.list_threads()
        return False


class IdleWatch:
    def __init__(self, executor_threads: Callable[[threading.Thread], bool] = lambda _: False) -> None:
        if can_watch():
            # Each watched thread keeps a file or two open, and the usual soft limit is 1,024.
            _, hard = psutil.Process().rlimit(psutil.RLIMIT_NOFILE)
            psutil.Process().rlimit(psutil.RLIMIT_NOFILE, (hard, hard))
        self._own = _OwnProcess(executor_threads)
        self._processes: dict[int, _Process] = {}
        self.busy: int | None = None  # the process that the last look found at work

    @property
    def pids(self) -> set[int]:
        return set(self._processes)

    def watch(self, pids: Iterable[int]) -> None:
        wanted = set(pids)
        for pid in self._processes.keys() - wanted:
            self._processes.pop(pid).close()
        self._processes.update({pid: _Process(pid) for pid in wanted - self._processes.keys() if _is_alive(pid)})

    def forget_waits(self) -> None:
        pids = self.pids
        self.watch(())
        self.watch(pids)

    def close(self) -> None:
        self.watch(())
        self._own.close()

    def self_waking(self) -> set[int]:
        """The processes with a thread that wakes by the wall clock, and so may act when nothing was sent to it."""
        return {pid for pid, each in self._processes.items() if any(own.wakes_itself for own in each.threads.values())}

    def activity(self) -> dict[int, list[bytes]]:
        """For each process, what changes when one of its threads runs, other than the middleware's."""
        found = {}
        for pid, process in self._processes.items():
            with contextlib.suppress(OSError):
                found[pid] = [thread.runs() for thread in process.threads.values() if not thread.is_middleware]
        return found

    def is_idle(self, starting: bool = False, timeout: float = 0.0) -> bool:
        """While `starting`, waits are learnt, and a sleep counts as work for `timeout` seconds."""
        processes, current = [*self._processes.values(), self._own], None
        try:
            before = []
            for current in processes:
                before.append(current.cpu_time())
            for current in sorted(processes, key=lambda each: each.pid != self.busy):
                if not current.is_asleep():
                    self.busy = current.pid
                    return False
            for current, cpu_time in zip(processes, before):
                if not current.is_resting(cpu_time, starting, timeout):
                    self.busy = current.pid
                    return False
            for current, cpu_time in zip(processes, before):
                if current.cpu_time() != cpu_time:
                    self.busy = current.pid
                    return False
        except OSError as error:
            assert current
            self._take_note_of_an_end(current, error)
            return False
        return True

    def _take_note_of_an_end(self, process: _Process, error: OSError) -> None:
        """A thread has ended, or the whole process."""
        if error.errno in (errno.EMFILE, errno.ENFILE):
            raise SimError("lockstep watches more threads than this process may open files. Raise `ulimit -n`.")
        with contextlib.suppress(OSError):
            process.list_threads()
        if not _is_alive(process.pid):
            self._processes.pop(process.pid).close()

    def wait(self, seconds: float, starting: bool = False, timeout: float = 0.0) -> bool:
        """Returns whether they became idle in time."""
        deadline, looks = time.monotonic() + seconds, 0
        while not self.is_idle(starting, timeout):
            if time.monotonic() > deadline:
                return False
            looks += 1
            # A sleeper gets the core back soonest on a busy machine, and leaves it to the nodes meanwhile.
            time.sleep(min(2e-5 * max(1, looks - QUICK_LOOKS), MAX_PAUSE))
        return True
