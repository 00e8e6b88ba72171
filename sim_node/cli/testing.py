"""`sim test`."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim_node.cli.options import Duration, Seeds, Settings, Timeout, chosen_seeds, overrides_from

if TYPE_CHECKING:
    from sim_node.testing.trial import TrialResult


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _tell(outcome: TrialResult) -> None:
    verdict, picture = "passed" if outcome.passed else "FAILED", f" ({outcome.picture})" if outcome.picture else ""
    print(f"{outcome.name} seed {outcome.seed}: {verdict} in {outcome.wall_seconds:.1f} s{picture}")
    nondeterminism = [f"not repeatable: {cause}" for cause in outcome.nondeterminism if cause not in outcome.failures]
    for line in (*outcome.failures, *nondeterminism, *([f"to watch it: {outcome.replay}"] if outcome.replay else [])):
        print(f"  {line}")
    sys.stdout.flush()


def test(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A YAML file with a scenario, nodes and expectations.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For pictures, logs and FILE.xml.")] = Path("sim-results"),
    seed: Annotated[int | None, typer.Option(min=0, metavar="K", help="Run this seed alone.")] = None,
    seeds: Seeds = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Runs at once, each in its own ROS domain; the cores if absent."),
    ] = None,
    repeat: Annotated[
        int, typer.Option(min=1, metavar="K", help="Run each seed K times, and fail if they differ.")
    ] = 1,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a list with each seed's result, and nothing else.")
    ] = False,
    duration: Duration = None,
    timeout: Timeout = None,
    settings: Settings = None,
) -> None:
    """Run your nodes against a scenario, and check what the robots do. Exits with 1 if a seed fails."""
    from sim_node.ros.dds.domains import PRIVATE_DOMAINS
    from sim_node.testing.jobs import run_test
    from sim_node.testing.suite import Suite

    chosen, outcomes = chosen_seeds(seed, seeds), []
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        suite = Suite(file, overrides=overrides_from(settings), duration=duration, timeout=timeout)
        jobs = jobs or min(_cores(), len(PRIVATE_DOMAINS) // 2)
        for outcome in run_test(suite, chosen or suite.seeds, out, jobs, repeat):
            outcomes.append(outcome)
            _tell(outcome)
        passed = sum(outcome.passed for outcome in outcomes)
        print(f"{passed} of {len(outcomes)} seeds passed; report in {out / suite.name}.xml")
    if as_json:
        print(json.dumps([outcome.as_data() for outcome in outcomes]))
    raise typer.Exit(0 if passed == len(outcomes) else 1)


COMMANDS = {"test": test}
