"""Runs a test's seeds side by side, each in a process of its own, and compares repeats."""

from __future__ import annotations

import collections
import dataclasses
import functools
import threading
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple

from sim_node.core.child_process import ChildProcess, NoAnswer
from sim_node.core.errors import InputError
from sim_node.simulation.signals import on_interrupt
from sim_node.testing.junit import write_junit
from sim_node.testing.suite import Suite
from sim_node.testing.trial import TrialResult, run_trial

# Wall seconds that a run gets to end its nodes, once it has been told to stop.
CLEAN_UP = 15.0


class _Job(NamedTuple):
    seed: int
    attempt: int
    child: ChildProcess
    started: float


def run_test(suite: Suite, seeds: Sequence[int], out: Path, jobs: int = 1, repeats: int = 1) -> Iterator[TrialResult]:
    """An outcome for each seed, in their order. After the last, they are written to `out` as JUnit's XML."""
    suite.load_ros()
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot be made a folder ({error.strerror}). Choose another --out.") from None
    outcomes = []
    for outcome in _run_seeds(suite, seeds, out, jobs, repeats):
        outcomes.append(outcome)
        yield outcome
    write_junit(outcomes, out / f"{suite.name}.xml")


def _run_seeds(suite: Suite, seeds: Sequence[int], out: Path, jobs: int, repeats: int) -> Iterator[TrialResult]:
    waiting = collections.deque((seed, attempt) for seed in seeds for attempt in range(repeats))
    unreported, ended = collections.deque(seeds), collections.defaultdict[int, dict[int, TrialResult]](dict)
    running: dict[Any, _Job] = {}
    interrupted, limit = threading.Event(), suite.settings.timeout
    with on_interrupt(interrupted.set):
        try:
            while unreported and not interrupted.is_set():
                while waiting and len(running) < jobs:
                    seed, attempt = waiting.popleft()
                    trial = functools.partial(run_trial, suite, seed, out, attempt, keep_inputs=repeats > 1)
                    # Forked, so that it starts with the scenario and the kernels loaded, and without ROS having begun.
                    child = ChildProcess(trial, limit, CLEAN_UP, fork=True)
                    running[child.connection] = _Job(seed, attempt, child, time.monotonic())
                for ready in wait(list(running), 0.1):
                    job = running.pop(ready)
                    ended[job.seed][job.attempt] = _outcome(suite, job)
                while unreported and len(ended[unreported[0]]) == repeats and not interrupted.is_set():
                    attempts = ended.pop(unreported.popleft())
                    yield _compared([attempts[attempt] for attempt in range(repeats)])
        finally:
            for job in running.values():
                job.child.terminate()
            for job in running.values():
                job.child.join()
    if interrupted.is_set():
        raise KeyboardInterrupt


def _outcome(suite: Suite, job: _Job) -> TrialResult:
    try:
        return job.child.result()
    except NoAnswer as error:
        ended = f"the world's process ended with status {error.status} before the run did"
        problem = str(error) if error.status is None else ended
        return TrialResult(suite.name, job.seed, [problem], "", {}, time.monotonic() - job.started, None, [problem])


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
