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
from sim_node.ros.lockstep.delivery import LockstepOptions
from sim_node.ros.nav2.readiness import is_ready
from sim_node.ros.node import Options, world_node
from sim_node.ros.preload import library
from sim_node.ros.preload.reports import REPORTS_VARIABLE
from sim_node.ros.world import RosWorld
from sim_node.simulation.api import Simulation
from sim_node.simulation.runner import FrontEnd, Runner
from sim_node.testing.suite import Suite

log = logging.getLogger("sim")

LOG_LINES_SHOWN = 15
# Wall seconds between looks at the processes, and at whether they are ready.
PROCESS_INTERVAL, READY_INTERVAL = 0.05, 0.25
# Below this share of the speed that their clocks keep, wall timers fire too often for the world.
KEEPING_UP = 0.9


@dataclass
class NodeReport:
    """Filled in when the nodes have ended."""

    failures: list[str] = field(default_factory=list)
    nondeterminism: list[str] = field(default_factory=list)  # why the run may not repeat
    # Set if lockstep found wall timers only after it had bent their rate, so that the run must be made again.
    wall_timers: str | None = None


class _Supervisor(FrontEnd):
    """Holds the start until the nodes are there, and ends a run whose nodes fail."""

    def __init__(
        self, runner: Runner, world: RosWorld, suite: Suite, processes: Processes, logs: dict[str, Path]
    ) -> None:
        self._runner, self._world, self._processes, self._logs = runner, world, processes, logs
        self._timeout, self._awaited = suite.settings.startup_timeout, suite.ready_conditions()
        self._begun, self._next_look, self._next_ready_look = time.monotonic(), 0.0, 0.0
        self._connected = self._clock_has_run = False
        self._excused_for: str | None = None  # wall timers that were found in time
        self.started_at: float | None = None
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
        lockstep, commands = self._world.lockstep, self._world.commands
        self._connected = self._connected or any(each.subscription.publishers() for each in commands.channels.values())
        if lockstep and lockstep.wall_timers and lockstep.wall_timers != self._excused_for:
            self._excused_for = lockstep.wall_timers
            if commands.received or commands.discarded:
                self.report.wall_timers = lockstep.wall_timers
                self._runner.stop()
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + PROCESS_INTERVAL
        self.look_at_processes()
        if (self._awaited or not self._connected) and time.monotonic() > self._begun + self._timeout:
            self._give_up(self._why_not_started())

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
        return is_ready(self._world.node, kind, name)

    def holds(self, timeout: float) -> bool:
        if self._awaited and time.monotonic() >= self._next_ready_look:
            self._awaited = [each for each in self._awaited if not self._is_ready(*each)]
            self._next_ready_look = time.monotonic() + READY_INTERVAL
        if self._awaited and self._needs_time_to_start():
            self._clock_has_run = True
            self._world.run_clock_alone()
        elif self._awaited or not self._connected:
            time.sleep(timeout / 10)
        elif self._clock_has_run:
            self._clock_has_run = False
            if lockstep := self._world.lockstep:
                self._excused_for = lockstep.note_late_start()
        return bool(self._awaited) or not self._connected

    def _needs_time_to_start(self) -> bool:
        """Nav2, for one, is not ready until it has had TF. A stack that could repeat is first given a chance to."""
        self._world.timers.update()
        is_overdue = time.monotonic() > self._begun + self._timeout / 2
        return not self._world.lockstep or bool(self._world.timers.wall_timers) or is_overdue

    def before_step(self) -> None:
        self.started_at = self.started_at or time.monotonic()


@contextlib.contextmanager
def running_nodes(
    suite: Suite, simulation: Simulation, stem: Path, wall_timers: str | None
) -> Iterator[tuple[Runner, NodeReport]]:
    """`wall_timers` says why an earlier try showed that lockstep does not suit these nodes."""
    settings = suite.settings
    in_lockstep = settings.lockstep and not wall_timers
    with contextlib.ExitStack() as stack:
        stack.enter_context(environment_with(stack.enter_context(private_domain())))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sim-test-")))
        preload = library.Preload()
        if settings.lockstep or settings.speed:
            preload = library.prepare(
                folder, own_clocks=in_lockstep, clock_scale=settings.speed or 1.0, use_sim_time=suite.use_sim_time
            )
        scale = settings.speed if settings.speed and not preload.problem else 1.0
        if preload.problem and settings.speed not in (None, 1):
            log.warning(
                "nodes on wall timers will run in real time, not at speed %g: %s.", settings.speed, preload.problem
            )
        processes = stack.enter_context(Processes())
        options = Options(
            speed=str(settings.speed if in_lockstep else scale) if settings.speed else None,
            lockstep=LockstepOptions(settings.lockstep_timeout, processes.family, scale, "lockstep_timeout")
            if in_lockstep
            else None,
            timer_reports=preload.environment.get(REPORTS_VARIABLE),
        )
        with finding_every_process(any(sensor.info.projection for sensor in simulation.view.sensors)):
            runner, world = stack.enter_context(world_node(lambda *_: simulation, options))
        # `python` in a command means the one that has sim and rclpy, activated or not.
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
        environment = {**os.environ, **participants.wide_discovery(folder), **preload.environment}
        environment.update(PATH=path, PYTHONUNBUFFERED="1")
        planned = suite.processes(own_clocks=in_lockstep)
        logs = {process.name: Path(f"{stem}_{process.name}.log") for process in planned}
        for process in planned:
            with logs[process.name].open("wb") as output:
                processes.start(process, output, suite.folder, environment)
        stack.callback(processes.end)
        supervisor = _Supervisor(runner, world, suite, processes, logs)
        # First, so that lockstep does not begin while a stack is still coming up.
        runner.front_ends.insert(0, supervisor)
        yield runner, (report := supervisor.report)
        supervisor.look_at_processes()
        if not report.failures and not world.commands.received:
            report.failures.append("no command ever arrived, so the nodes did not drive the robots")
        report.nondeterminism = (
            world.lockstep.lapses() if world.lockstep else [wall_timers or "the test has `lockstep: false`"]
        )
        if supervisor.started_at and not report.wall_timers and (not world.lockstep or world.lockstep.wall_timers):
            speed = simulation.time / max(time.monotonic() - supervisor.started_at, 1e-9)
            if speed < KEEPING_UP * scale:
                report.nondeterminism.append(
                    f"the world ran at {speed:.2f} times real time, not {scale:g}, so wall timers fired too often"
                )
                log.warning("%s. Lower `speed` or --jobs.", report.nondeterminism[-1])
