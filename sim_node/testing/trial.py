"""One run of a controller test: one seed, on a ROS domain of its own."""

from __future__ import annotations

import contextlib
import math
import os
import shlex
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sim_node.core.errors import PluginError
from sim_node.core.optional import require_ros
from sim_node.drawing.picture import ALARM, draw
from sim_node.launching.domains import environment_with, private_domain
from sim_node.launching.processes import Processes
from sim_node.runtime.runner import FrontEnd, Runner
from sim_node.runtime.signals import on_interrupt
from sim_node.simulation.api import Simulation
from sim_node.testing.suite import Suite

if TYPE_CHECKING:
    from sim_node.ros.world import RosWorld

PATH_POINTS = 2000
LOG_LINES_SHOWN = 15


@dataclass(frozen=True)
class Outcome:
    name: str
    seed: int
    failures: list[str]
    digest: str
    metrics: dict[str, float]
    wall_seconds: float
    picture: Path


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
        position = self._simulation.engine.world.bodies.pose[:, :2]
        if self.path and len(position) != len(self.path[0]):
            self.path = []
        if not self.path or self._simulation.steps % self._every == 0:
            self.path.append(position.copy())


class _NodeWatch(FrontEnd):
    """Holds the start until the nodes are there, and ends a run whose nodes fail."""

    def __init__(
        self, runner: Runner, world: RosWorld, processes: Processes, suite: Suite, logs: dict[str, Path]
    ) -> None:
        self._runner, self._world, self._processes, self._logs = runner, world, processes, logs
        self._timeout = suite.settings.startup_timeout
        self._deadline = time.monotonic() + self._timeout
        self._next_look = 0.0
        self._connected = False
        self.failures: list[str] = []

    def _give_up(self, reason: str) -> None:
        self.failures.append(reason)
        self._runner.stop()

    def look_at_processes(self) -> None:
        for process, status in self._processes.ended():
            if status or not (self._connected or self._processes.running):
                lines = self._logs[process.name].read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
                ending = f"`{shlex.join(process.command)}` exited with status {status}"
                self._give_up("\n    ".join([ending, *lines]))

    def attend(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + 0.05
        self.look_at_processes()
        channels = self._world.commands.channels.values()
        self._connected = self._connected or any(channel.inbox.publishers() for channel in channels)
        if not self._runner.simulation.steps and time.monotonic() > self._deadline:
            example = next((channel.inbox.topic for channel in channels), "cmd_vel")
            self._give_up(
                f"no node connected within {self._timeout:g} s. One should publish {example}, "
                "and in lockstep also read the robot's scan. Check the namespace, or raise startup_timeout"
            )

    def holds(self, patience: float) -> bool:
        if not self._connected:
            time.sleep(patience)
        return not self._connected


@contextlib.contextmanager
def _with_nodes(suite: Suite, simulation: Simulation, stem: Path, failures: list[str]) -> Iterator[Runner]:
    require_ros("a test with nodes")
    from sim_node.ros.node import Options, world_node

    settings = suite.settings
    options = Options(lockstep_timeout=settings.lockstep_timeout if settings.lockstep else None)
    with (
        private_domain() as domain,
        environment_with(domain),
        world_node(lambda *_: simulation, options) as made,
    ):
        runner, world = made
        # `python` in a command means the one that has sim and rclpy, activated or not.
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
        logs = {process.name: Path(f"{stem}_{process.name}.log") for process in suite.processes()}
        with Processes() as processes:
            for process in suite.processes():
                with logs[process.name].open("wb") as output:
                    processes.start(
                        process, output, suite.folder, {**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1"}
                    )
            watch = _NodeWatch(runner, world, processes, suite, logs)
            runner.front_ends.append(watch)
            yield runner
            watch.look_at_processes()
        failures += watch.failures
        if not failures and not world.commands.received:
            failures.append("no command ever arrived, so the nodes did not drive the robots")


def run_trial(suite: Suite, seed: int, out: Path) -> Outcome:
    started, simulation = time.monotonic(), Simulation(suite.scenario, seed)
    judge, stem = _Judge(suite, simulation), out / f"{suite.name}_seed{seed}"
    failures: list[str] = []
    runner, interrupted = Runner(simulation, math.inf), False

    def interrupt() -> None:
        nonlocal interrupted
        interrupted = True
        runner.stop()

    with contextlib.ExitStack() as stack:
        # Set first and lifted last, so that a second Ctrl-C cannot cut the cleaning up short.
        stack.enter_context(on_interrupt(interrupt, process_ends=False))
        if suite.settings.nodes:
            runner = stack.enter_context(_with_nodes(suite, simulation, stem, failures))
        runner.front_ends.append(judge)
        try:
            runner.run(0 if interrupted else suite.settings.duration)
        except PluginError as error:
            failures.append(str(error))
    if interrupted:
        raise KeyboardInterrupt

    for expectation in [] if failures else judge.expectations:
        expectation.conclude()
    failed = [expectation for expectation in judge.expectations if expectation.failure]
    picture = draw(simulation.engine, paths=np.array(judge.path), scans=False)
    picture.dots(np.array([each.place for each in failed if each.place]).reshape(-1, 2), ALARM, 5)
    picture.save(Path(f"{stem}.png"))
    failures += [str(expectation.failure) for expectation in failed]
    elapsed = time.monotonic() - started
    return Outcome(suite.name, seed, failures, simulation.digest(), simulation.metrics(), elapsed, Path(f"{stem}.png"))
