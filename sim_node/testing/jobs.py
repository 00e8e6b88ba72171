"""Runs a test's seeds side by side, each in a process of its own, and compares repeats."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from sim_node.core.errors import SimError
from sim_node.simulation.signals import on_interrupt
from sim_node.testing.suite import Suite
from sim_node.testing.trial import TrialResult, run_trial

# Wall seconds that a run gets to end its nodes, once it has been told to stop.
CLEAN_UP = 15.0


@dataclasses.dataclass
class _Job:
    seed: int
    attempt: int
    process: Any
    started: float
    stopped: float | None = None

    def stop(self) -> None:
        if self.stopped is None:
            self.stopped = time.monotonic()
            self.process.terminate()
        elif time.monotonic() > self.stopped + CLEAN_UP:
            self.process.kill()


def _work(suite: Suite, seed: int, attempt: int, repeats: int, out: Path, results: Connection) -> None:
    def end_with_parent() -> None:
        wait([multiprocessing.parent_process().sentinel])  # type: ignore[union-attr]
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=end_with_parent, name="sim-parent-watch", daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    # A plug-in's own printing must not get into the report.
    os.dup2(2, 1)
    with contextlib.suppress(KeyboardInterrupt):
        try:
            results.send(run_trial(suite, seed, out, attempt, keep_inputs=repeats > 1))
        except SimError as error:
            results.send(error)


def run_seeds(suite: Suite, seeds: Sequence[int], out: Path, jobs: int, repeats: int) -> Iterator[TrialResult]:
    """An outcome for each seed, in their order."""
    waiting = collections.deque((seed, attempt) for seed in seeds for attempt in range(repeats))
    unreported, ended = collections.deque(seeds), collections.defaultdict[int, dict[int, TrialResult]](dict)
    running: dict[Any, _Job] = {}
    interrupted, limit = threading.Event(), suite.settings.timeout
    # Forked, so that each run starts with the scenario and the kernels loaded, and without ROS having begun.
    context = multiprocessing.get_context("fork")
    with on_interrupt(interrupted.set):
        try:
            while unreported and not interrupted.is_set():
                while waiting and len(running) < jobs:
                    (seed, attempt), (receiver, sender) = waiting.popleft(), context.Pipe(duplex=False)
                    process = context.Process(target=_work, args=(suite, seed, attempt, repeats, out, sender))
                    sys.stdout.flush()
                    process.start()
                    sender.close()
                    running[receiver] = _Job(seed, attempt, process, time.monotonic())
                for ready in wait(list(running), 0.1):
                    job = running.pop(ready)
                    ended[job.seed][job.attempt] = _outcome(suite, job, ready)
                for job in running.values():
                    if limit and time.monotonic() > job.started + limit:
                        job.stop()
                while unreported and len(ended[unreported[0]]) == repeats and not interrupted.is_set():
                    attempts = ended.pop(unreported.popleft())
                    yield _compared([attempts[attempt] for attempt in range(repeats)])
        finally:
            while alive := [job for job in running.values() if job.process.is_alive()]:
                for job in alive:
                    job.stop()
                time.sleep(0.02)
    if interrupted.is_set():
        raise KeyboardInterrupt


def _outcome(suite: Suite, job: _Job, receiver: Any) -> TrialResult:
    result = None
    with receiver, contextlib.suppress(EOFError):
        result = receiver.recv()
    job.process.join()
    if isinstance(result, SimError):
        raise result
    if job.stopped:
        problem = f"it had not ended after the time limit of {suite.settings.timeout:g} s"
    else:
        problem = f"the world's process ended with status {job.process.exitcode} before the run did"
    return result or TrialResult(
        suite.name, job.seed, [problem], "", {}, time.monotonic() - job.started, None, [problem]
    )


def _compared(attempts: Sequence[TrialResult]) -> TrialResult:
    """The first that failed, or else the first, with what the others add."""
    first, shown = attempts[0], next((each for each in attempts if each.failures), attempts[0])
    nondeterminism = list(dict.fromkeys(cause for each in attempts for cause in each.nondeterminism))
    differences = [
        f"runs 1 and {number} gave different digests: {first.inputs.first_difference(each.inputs)}"
        for number, each in enumerate(attempts, 1)
        if each.digest != first.digest and first.inputs and each.inputs
    ][:1]
    if not differences:
        for each in attempts:
            if not each.failures:
                each.drop_recording()
    return dataclasses.replace(
        shown,
        failures=[*shown.failures, *differences],
        nondeterminism=[*nondeterminism, *differences],
        wall_seconds=sum(each.wall_seconds for each in attempts),
        recording=shown.recording if shown.failures or differences else None,
        inputs=None,
    )
