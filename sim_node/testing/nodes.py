"""The world as a ROS node on a domain of its own, with the nodes of a test started against it."""

from __future__ import annotations

import contextlib
import logging
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sim_node.ros.dds import participants
from sim_node.ros.dds.discovery import finding_every_process
from sim_node.ros.dds.domains import environment_with, private_domain
from sim_node.ros.launch.processes import Processes
from sim_node.ros.lockstep.library import preloading
from sim_node.ros.lockstep.options import LockstepOptions
from sim_node.ros.lockstep.world import LockstepWorld
from sim_node.ros.nav2.readiness import Readiness
from sim_node.ros.node import Options, world_node
from sim_node.ros.world import RosWorld
from sim_node.simulation.api import Simulation
from sim_node.simulation.runner import FrontEnd, Runner
from sim_node.testing.suite import Suite

log = logging.getLogger("sim")

LOG_LINES_SHOWN = 15
# Wall seconds between looks at the processes, and seconds between looks at whether they are ready.
PROCESS_INTERVAL, READY_INTERVAL = 0.05, 0.1


@dataclass
class NodeReport:
    """Filled in when the nodes have ended."""

    failures: list[str] = field(default_factory=list)
    nondeterminism: list[str] = field(default_factory=list)  # why the run may not repeat


class _Supervisor(FrontEnd):
    """Holds the start until the nodes are there, and ends a run whose nodes fail."""

    def __init__(
        self, runner: Runner, world: RosWorld, suite: Suite, processes: Processes, logs: dict[str, Path]
    ) -> None:
        self._runner, self._world, self._processes, self._logs = runner, world, processes, logs
        self._timeout, self._awaited = suite.settings.startup_timeout, suite.ready_conditions()
        self._readiness, self._begun = Readiness(world.node), time.monotonic()
        self._next_look = self._next_ready_look = 0.0
        self._connected = self._has_started = False
        self._scheduler = world.scheduler if isinstance(world, LockstepWorld) else None
        if isinstance(world, LockstepWorld) and self._scheduler:
            world.is_ready = lambda: self._may_start(world.idle_seconds)
        self.report = NodeReport()

    def _give_up(self, reason: str) -> None:
        self.report.failures.append(reason)
        self._runner.stop()

    def look_at_processes(self) -> None:
        for process, status in self._processes.ended():
            if status or not (self._connected or self._processes.running):
                lines = self._logs[process.name].read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
                ending = f"`{shlex.join(process.command)}` exited with status {status}"
                self._give_up("\n    ".join([ending, *lines]))

    def poll(self) -> None:
        if not (scheduler := self._scheduler) or scheduler.has_outside_programs:
            if time.monotonic() >= self._next_look:
                self._next_look = time.monotonic() + PROCESS_INTERVAL
                self.look_at_processes()
        # So that a node's end stops every run at the same step.
        elif scheduler.has_turn and any(not scheduler.has_process(child.pid) for _, child in self._processes.running):
            self.look_at_processes()

    def _may_start(self, seconds: float) -> bool:
        """`seconds` have passed since the nodes were started."""
        self._connected = self._connected or self._world.has_commander()
        if self._awaited and seconds >= self._next_ready_look:
            self._awaited = [each for each in self._awaited if not self._is_ready(*each)]
            self._next_ready_look = seconds + READY_INTERVAL
        self._has_started = self._connected and not self._awaited
        if not self._has_started and seconds > self._timeout and not self.report.failures:
            self._give_up(self._why_not_started())
        return self._has_started

    def _why_not_started(self) -> str:
        if self._awaited:
            missing = ", ".join(f"{kind} {name}" for kind, name in self._awaited)
            return f"not ready within {self._timeout:g} s: {missing}. See the nodes' logs, or raise startup_timeout"
        example = next((channel.subscription.topic for channel in self._world.commands.channels.values()), "cmd_vel")
        return (
            f"no node connected within {self._timeout:g} s. One should publish {example}. "
            "Check the namespace, or raise startup_timeout"
        )

    def _is_ready(self, kind: str, name: str) -> bool:
        if kind == "log":
            return any(name in path.read_text(errors="replace") for path in self._logs.values())
        return self._readiness.is_ready(kind, name)

    def holds(self, timeout: float) -> bool:
        if self._scheduler or self._has_started or self._may_start(time.monotonic() - self._begun):
            return False
        # Nav2, for one, is not ready until it has had TF.
        if self._awaited:
            self._world.run_clock_alone()
        else:
            time.sleep(timeout / 10)
        return True


@contextlib.contextmanager
def running_nodes(suite: Suite, simulation: Simulation, stem: Path) -> Iterator[tuple[Runner, NodeReport]]:
    settings = suite.settings
    with contextlib.ExitStack() as stack:
        stack.enter_context(environment_with(stack.enter_context(private_domain())))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sim-test-")))
        processes = stack.enter_context(Processes())
        lockstep = LockstepOptions(settings.lockstep_timeout, is_test=True)
        options = Options(str(settings.speed) if settings.speed else None, lockstep if settings.lockstep else None)
        with finding_every_process(any(sensor.info.projection for sensor in simulation.view.sensors)):
            runner, world = stack.enter_context(world_node(lambda *_: simulation, options))
        logs = _start_nodes(suite, world, processes, stem, participants.wide_discovery(folder))
        if not isinstance(world, LockstepWorld) or not world.scheduler:
            stack.callback(processes.end)
        supervisor = _Supervisor(runner, world, suite, processes, logs)
        # First, so that lockstep does not begin while a stack is still coming up.
        runner.front_ends.insert(0, supervisor)
        yield runner, (report := supervisor.report)
        supervisor.look_at_processes()
        if not report.failures and not world.was_commanded:
            report.failures.append("no command ever arrived, so the nodes did not drive the robots")
        report.nondeterminism = (
            world.lapses() if isinstance(world, LockstepWorld) else ["the test has `lockstep: false`"]
        )


def _start_nodes(
    suite: Suite, world: RosWorld, processes: Processes, stem: Path, variables: dict[str, str]
) -> dict[str, Path]:
    """Returns each one's log."""
    # `python` in a command means the one that has sim and rclpy, activated or not.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    environment, logs = {**os.environ, **variables, "PATH": path, "PYTHONUNBUFFERED": "1"}, {}
    for process in suite.processes():
        logs[process.name] = Path(f"{stem}_{process.name}.log")
        with logs[process.name].open("wb") as output:
            if isinstance(world, LockstepWorld) and (scheduler := world.scheduler):
                with scheduler.spawning():
                    pid = processes.start(
                        process, output, suite.folder, environment | preloading(scheduler.library, scheduler.table)
                    )
                    world.admit(pid, f"`{shlex.join(process.command)}`", process.name, process.callback_cost)
            else:
                processes.start(process, output, suite.folder, environment)
    return logs
