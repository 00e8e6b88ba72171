"""The world's side of the library in `preload`, which lets one thread of all the nodes run at a time."""

from __future__ import annotations

import contextlib
import ctypes
import logging
import os
import signal
import time
from collections.abc import Iterator
from ctypes import c_bool, c_char, c_char_p, c_int, c_int32, c_int64, c_uint64, c_void_p

import psutil

from sim_node.ros.lockstep.library import NAME, NoLibrary, compiled_library
from sim_node.ros.lockstep.options import LockstepOptions

log = logging.getLogger("sim")

NEVER, _CLOSE_ON_EXEC = 2**63 - 1, 1
_HELD, _CALLED, _REACHED = range(3)
PUBLISHERS, SUBSCRIPTIONS, CLIENTS, SERVICES = range(4)
# The rest are wall seconds, and change no result of a run that is called repeatable.
# A process that ends keeps the turn until the world looks, which it does this often.
LOOK_INTERVAL = 0.003
# A turn that lasts this long is named in the log, and again whenever that time has doubled.
NOTICE = 5.0
# What is left to a process that has once run out of time, and most likely never waits.
SHORT_TURN = 0.05
# For the nodes to end by themselves: the longest turn, and steps of this many simulated nanoseconds.
SHUTDOWN, SHUTDOWN_STEP, SHUTDOWN_STEPS = 10.0, 50_000_000, 100


class Status(ctypes.Structure):
    """As in table.h. Times are in nanoseconds."""

    _fields_ = (
        *((name, c_int64) for name in ("now", "date_offset", "date_limit")),
        *((name, c_uint64) for name in ("turns", "graph_version", "outside_inputs")),
        *((name, c_int32) for name in ("holder_process", "holder_thread", "released", "follows_clock", "spawning")),
        ("lapse_count", c_int32),
        ("lapses", c_char * 256 * 32),
    )


_SIGNATURES = {
    "sim_open": (ctypes.POINTER(Status), c_int, c_void_p),
    "sim_close": (None,),
    "sim_run": (c_int, c_int64, c_int64),
    "sim_next_mail": (c_char_p,),
    "sim_count": (c_int, c_char_p, c_int),
    "sim_admit": (None, c_int, c_char_p, c_char_p, c_int64),
    "sim_signal_all": (None, c_int),
    "sim_process_count": (c_int,),
    "sim_has_process": (c_bool, c_int),
    "sim_unblock_holder": (None,),
    "sim_holder_name": (c_char_p,),
    "sim_remove_holder": (None, c_int, c_char_p),
    "sim_release_holder": (None, c_char_p),
}


class Scheduler:
    """A process can have one at a time. Make it before the ROS context, and use it on the thread that made it."""

    def __init__(self, options: LockstepOptions) -> None:
        path = compiled_library()
        self._c, self._timeout, self._timeout_setting = (
            ctypes.CDLL(str(path)),
            options.turn_timeout,
            options.timeout_setting,
        )
        for name, (result, *parameters) in _SIGNATURES.items():
            getattr(self._c, name).restype, getattr(self._c, name).argtypes = result, parameters
        # conda's Pythons are built without os.memfd_create.
        self._files = file, library = self._c.memfd_create(b"sim-lockstep", _CLOSE_ON_EXEC), os.open(path, os.O_RDONLY)
        if not (status := self._c.sim_open(file, self._c._handle)):
            raise NoLibrary("the memory that sim shares with its nodes cannot be mapped")
        self.status: Status = status.contents
        # LD_PRELOAD cannot name a path with spaces or colons.
        self.library = str(path) if not set(str(path)) & set(" :") else _alias(library)
        self.table = _alias(file)
        self.has_turn, self.has_outside_programs = True, False
        self._turn, self._turn_began, self._stopped_for, self._next_notice = (0, 0), 0.0, 0.0, NOTICE
        self._impatient_with: set[int] = set()

    def close(self) -> None:
        self.status = Status.from_buffer_copy(self.status)
        self._c.sim_close()
        for file in self._files:
            os.close(file)

    @contextlib.contextmanager
    def spawning(self) -> Iterator[None]:
        """A process that is started in this block waits to be admitted."""
        self.status.spawning += 1
        try:
            yield
        finally:
            self.status.spawning -= 1

    def admit(self, pid: int, name: str, identity: str, callback_cost: float = 0.0) -> None:
        """`name` is for the log. Its chance and its place in races follow from `identity`."""
        self._c.sim_admit(pid, os.fsencode(name), os.fsencode(identity), round(callback_cost * 1e9))

    @property
    def process_count(self) -> int:
        return self._c.sim_process_count()

    def has_process(self, pid: int) -> bool:
        return self._c.sim_has_process(pid)

    def count(self, kind: int, name: str) -> int:
        """Of the nodes in simulated time. `name` is resolved."""
        return self._c.sim_count(name.encode(), kind)

    def mail(self) -> Iterator[str]:
        """The names of the world's topics and services on which something has come since it last asked."""
        return map(bytes.decode, iter(self._c.sim_next_mail, None))

    def lapses(self, first: int = 0) -> list[str]:
        return [each.value.decode(errors="replace") for each in self.status.lapses[first : self.status.lapse_count]]

    def run(self, deadline: int) -> bool:
        """Let the nodes run, and return whether all of them wait beyond this time.

        It returns sooner if one calls the world, and without the turn if they take more than a moment.
        """
        outcome = self._c.sim_run(deadline, int(LOOK_INTERVAL * 1e9))
        self.has_turn = outcome != _HELD
        if not self.has_turn:
            self._look_at_holder()
        return outcome == _REACHED and self.status.now >= deadline

    def shut_down(self) -> None:
        """Give the nodes Ctrl-C, and the time to act on it."""
        for step in range(SHUTDOWN_STEPS):
            # The first is for those that have had Ctrl-C from the terminal.
            until = self.status.now + SHUTDOWN_STEP * bool(step)
            while not self.run(until):
                if not self.has_turn and time.monotonic() > self._turn_began + SHUTDOWN:
                    return
            if not self.process_count:
                return
            if not step:
                self._c.sim_signal_all(signal.SIGINT)

    def _look_at_holder(self) -> None:
        status, now = self.status, time.monotonic()
        pid, turn = status.holder_process, (status.turns, status.holder_thread)
        if turn != self._turn or pid == os.getpid():
            self._turn, self._turn_began, self._stopped_for, self._next_notice = turn, now, 0.0, NOTICE
            return
        try:
            holder = psutil.Process(pid)
            if (state := holder.status()) == psutil.STATUS_ZOMBIE and holder.num_threads() == 1:
                raise psutil.NoSuchProcess(pid)
            self._mind(holder, now - self._turn_began, state in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP))
        except psutil.NoSuchProcess:
            self._c.sim_remove_holder(pid, None)

    def _mind(self, holder: psutil.Process, seconds: float, is_stopped: bool) -> None:
        if seconds >= self._next_notice:
            self._next_notice *= 2
            if not _has_library(holder):
                self.has_outside_programs = True
                why = f"ran `{holder.name()}` without sim's library, as a static program or an empty environment does"
                self._c.sim_remove_holder(holder.pid, why.encode())
                return
            name = self._c.sim_holder_name().decode(errors="replace")
            why = "is stopped, as in a debugger" if is_stopped else "is busy, or waits for something outside"
            log.info(
                "lockstep: the world has waited %d s for %s (process %d), which %s.", seconds, name, holder.pid, why
            )
        self._c.sim_unblock_holder()
        if is_stopped:
            self._impatient_with.discard(holder.pid)
            self._stopped_for = seconds
        elif seconds - self._stopped_for >= (SHORT_TURN if holder.pid in self._impatient_with else self._timeout):
            self._impatient_with.add(holder.pid)
            why = f"did not wait for {self._timeout:g} s, so the world went on. If it is only slow, raise "
            self._c.sim_release_holder(f"{why}{self._timeout_setting}".encode())


def _alias(file: int) -> str:
    """A path that only this user's processes can open, and that goes when the world does."""
    return f"/proc/{os.getpid()}/fd/{file}"


def _has_library(process: psutil.Process) -> bool:
    try:
        return any(each.path.endswith(NAME) for each in process.memory_maps())
    except psutil.AccessDenied:  # it has changed its user, and so ignores LD_PRELOAD
        return False
