"""One run of a controller test: one seed, on a ROS domain of its own."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import logging
import math
import shlex
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sim_node.core.errors import InputError, PluginError
from sim_node.core.optional import require_ros
from sim_node.recording.recorder import Recorder
from sim_node.simulation.api import Simulation
from sim_node.simulation.pictures import ALARM, draw_bodies
from sim_node.simulation.runner import FrontEnd, Runner
from sim_node.simulation.signals import on_interrupt
from sim_node.testing.inputs import InputLog, Inputs
from sim_node.testing.suite import Suite

log = logging.getLogger("sim")

PATH_POINTS = 2000
# Simulated seconds between a recording's frames. Every command is kept regardless.
RECORDING_PERIOD = 0.1


@dataclass(frozen=True)
class TrialResult:
    name: str
    seed: int
    failures: list[str]
    digest: str
    metrics: dict[str, float]
    wall_seconds: float
    picture: Path | None  # none if the run was killed
    nondeterminism: list[str] = field(default_factory=list)  # why it may not repeat
    recording: Path | None = None
    inputs: Inputs | None = None

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def repeatable(self) -> bool:
        return not self.nondeterminism

    @property
    def replay(self) -> str | None:
        """The command that plays its recording."""
        return shlex.join(["sim", "replay", str(self.recording)]) if self.recording else None

    def drop_recording(self) -> None:
        if self.recording:
            shutil.rmtree(self.recording, ignore_errors=True)

    def as_data(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "passed": self.passed,
            "digest": self.digest,
            "repeatable": self.repeatable,
            "metrics": {
                name: None if isinstance(value, float) and not math.isfinite(value) else value
                for name, value in self.metrics.items()
            },
            "failures": self.failures,
            "not_repeatable_because": self.nondeterminism,
            "replay": self.replay,
        }


class _Judge(FrontEnd):
    def __init__(self, suite: Suite, simulation: Simulation) -> None:
        self._simulation = simulation
        self.expectations = suite.expectations(simulation)
        self._every = math.ceil(suite.settings.duration / simulation.dt / PATH_POINTS)
        self.path: list[np.ndarray] = []
        self.after_step()

    def after_step(self) -> None:
        for expectation in self.expectations:
            expectation.watch()
        position = self._simulation.view.bodies.pose[:, :2]
        if self.path and len(position) != len(self.path[0]):
            self.path = []
        if not self.path or self._simulation.steps % self._every == 0:
            self.path.append(position.copy())


def _record(simulation: Simulation, folder: Path) -> Recorder | None:
    try:
        return Recorder(simulation, folder, period=RECORDING_PERIOD, force=True)
    except InputError as error:
        log.warning("a failure will leave no recording: %s", error)
        return None


def run_trial(suite: Suite, seed: int, out: Path, attempt: int = 0, keep_inputs: bool = False) -> TrialResult:
    """The recording is kept if the run fails, or if its inputs are, for a comparison that may yet fail it."""
    started, simulation = time.monotonic(), Simulation(suite.scenario, seed)
    judge, stem = _Judge(suite, simulation), out / f"{suite.name}_seed{seed}{f'_run{attempt + 1}' if attempt else ''}"
    inputs = InputLog(simulation).inputs if keep_inputs else None
    failures: list[str] = []
    runner, report, interrupted = Runner(simulation, math.inf), None, False

    def interrupt() -> None:
        nonlocal interrupted
        interrupted = True
        runner.stop()

    with contextlib.ExitStack() as stack:
        # Set first and lifted last, so that a second Ctrl-C cannot cut the cleaning up short.
        stack.enter_context(on_interrupt(interrupt, process_ends=False))
        if recorder := _record(simulation, recording := Path(f"{stem}_recording")):
            stack.enter_context(recorder)
        if suite.settings.nodes:
            require_ros("a test with nodes")
            from sim_node.testing.nodes import running_nodes

            runner, report = stack.enter_context(running_nodes(suite, simulation, stem))
        runner.front_ends.append(judge)
        try:
            runner.run(0 if interrupted else suite.settings.duration)
        except PluginError as error:
            failures.append(str(error))
        goals = dict(simulation.timeline.goals)
    # A server that is shut down aborts the goals that had not ended.
    simulation.timeline.goals.update(goals)
    if interrupted:
        raise KeyboardInterrupt

    failures += [*(report.failures if report and not failures else []), *simulation.timeline.failures]
    for expectation in [] if failures else judge.expectations:
        expectation.conclude()
    failed = [expectation for expectation in judge.expectations if expectation.failure]
    picture = copy.deepcopy(suite.background)
    draw_bodies(picture, simulation.view, np.array(judge.path), scans=False)
    picture.dots(np.array([each.place for each in failed if each.place]).reshape(-1, 2), ALARM, 5)
    picture.save(Path(f"{stem}.png"))
    failures += [str(expectation.failure) for expectation in failed]
    outcome = TrialResult(
        suite.name,
        seed,
        failures,
        simulation.digest(),
        simulation.metrics(),
        time.monotonic() - started,
        Path(f"{stem}.png"),
        report.nondeterminism if report else [],
        recording if recorder else None,
        inputs,
    )
    if failures or keep_inputs:
        return outcome
    outcome.drop_recording()
    return dataclasses.replace(outcome, recording=None)
