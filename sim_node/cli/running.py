"""The command that runs a world without ROS."""

from __future__ import annotations

import contextlib
import json
import math
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sim_node.cli.options import Duration, Start, Steps, steps_of
from sim_node.cli.world_options import WorldOptions, with_world_options
from sim_node.core.errors import counted
from sim_node.io.files import check_writable
from sim_node.simulation.pacing import parse_speed
from sim_node.simulation.runner import FrontEnd, Runner
from sim_node.simulation.signals import on_interrupt

if TYPE_CHECKING:
    from sim_node.simulation.api import Simulation


class _Course(FrontEnd):
    """Takes the steps that were asked for, and shows each to the logs. Ctrl-C ends it early, after a whole step."""

    def __init__(self, runner: Runner, wanted: float) -> None:
        self.logs: list[Any] = []
        self.wanted, self.taken = wanted, 0
        self._runner, self._is_stopped = runner, False

    def stop(self) -> None:
        self._is_stopped = True
        self._runner.stop()

    def after_step(self) -> None:
        self.taken += 1
        for log in self.logs:
            log.after_step()
        if self.taken == self.wanted:
            self.stop()

    def run(self) -> None:
        if self.wanted and (self._runner.front_ends or self._runner.speed < math.inf):
            self._runner.front_ends.append(self)
            self._runner.run()
        else:
            self._hurry()

    def _hurry(self) -> None:
        from rich.console import Console
        from rich.progress import track

        console, steps = Console(stderr=True), range(int(self.wanted))
        for _ in track(steps, "stepping", console=console, transient=True) if console.is_terminal else steps:
            if self._is_stopped:
                break
            self._runner.simulation.step()
            self.after_step()


@with_world_options
def run(
    options: WorldOptions,
    source: Start,
    steps: Steps = None,
    duration: Duration = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")] = False,
    speed: Annotated[str | None, typer.Option(metavar="X|max", help="Times real time; max, or 1 with --view.")] = None,
    log: Annotated[Path | None, typer.Option(metavar="F.csv", help="Write the metrics over time.")] = None,
    bluesim_log: Annotated[
        Path | None, typer.Option(metavar="PREFIX", help="Write Bluesim's PREFIX_meta.txt and PREFIX_data.txt.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="F.snapshot", help="Save a snapshot at the end.")] = None,
) -> None:
    """Run without ROS, as fast as possible.

    Unless told, it takes the scenario's `duration`, or 60 simulated seconds; with --view it runs until Ctrl-C.
    """
    from sim_node.recording.logs.bluesim_writer import BluesimLogger
    from sim_node.recording.logs.metrics import MetricsLog
    from sim_node.simulation.snapshots import check_replaceable

    pace = parse_speed(speed or (1 if options.view else "max"))
    if save:
        check_replaceable(save.expanduser())
        check_writable(save.expanduser())
    # What a user's plug-in prints must not get into the JSON.
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout), contextlib.ExitStack() as stack:
        simulation = options.load(source)
        runner, is_endless = Runner(simulation, pace), options.view and steps is None and duration is None
        usual = simulation.scenario.settings.duration
        course = _Course(runner, math.inf if is_endless else steps_of(simulation, steps, duration, usual))
        stack.enter_context(on_interrupt(course.stop))
        writers: list[tuple[Any, Path | None]] = [(MetricsLog, log), (BluesimLogger, bluesim_log)]
        course.logs = [stack.enter_context(contextlib.closing(cls(simulation, path))) for cls, path in writers if path]
        stack.enter_context(options.attached(runner))
        started = time.perf_counter()
        course.run()
        elapsed, metrics = time.perf_counter() - started, simulation.metrics()
        if save:
            simulation.save(save)
    if as_json:
        result = {"steps": simulation.steps, "time": simulation.time, "robots": _robots(simulation)}
        finite = {name: value if math.isfinite(value) else None for name, value in metrics.items()}
        print(json.dumps({**result, "digest": simulation.digest(), "metrics": finite}))
    else:
        _report(simulation, course.taken, elapsed, metrics)
    if course.taken < course.wanted < math.inf:
        raise KeyboardInterrupt


def _robots(simulation: Simulation) -> int:
    from sim_node.core.model import ROBOT

    return sum(group.count for group in simulation.view.model.groups.values() if group.kind == ROBOT)


def _report(simulation: Simulation, steps: int, elapsed: float, metrics: dict[str, float]) -> None:
    seconds = simulation.view.clock.seconds(steps)
    speed = f"{elapsed:.2f} s ({seconds / elapsed:,.1f}x real time)"
    print(f"{counted(_robots(simulation), 'robot')}, {counted(steps, 'step')}: {seconds:g} s in {speed}")
    for name, value in metrics.items():
        print(f"  {name:<24} {value:.6g}")
    print(f"  {'digest':<24} {simulation.digest()}")


COMMANDS = {"run": run}
