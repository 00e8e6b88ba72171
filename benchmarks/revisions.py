"""Runs a workload on this checkout and on a git revision in turns, so that a busy machine slows both alike."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measuring import SAMPLES

ROOT = Path(__file__).resolve().parents[1]


class Timing(NamedTuple):
    checks: dict[str, float]
    rates: list[float]  # of each stretch, in steps of a robot or a world per CPU second
    peak: int  # MiB


def check_out(revision: str, folder: Path) -> Path:
    """With this checkout's workloads in place of its own."""
    archive = subprocess.run(["git", "archive", revision], cwd=ROOT, stdout=subprocess.PIPE, check=False)
    if archive.returncode:
        sys.exit(f"--baseline {revision}: git cannot find it. Name a commit, a tag or a branch.")
    subprocess.run(["tar", "-x", "--exclude=benchmarks", "-C", folder], input=archive.stdout, check=True)
    shutil.copytree(ROOT / "benchmarks", folder / "benchmarks")
    return folder


def _answer(process: subprocess.Popen[str]) -> Any:
    assert process.stdout
    return json.loads(process.stdout.readline() or sys.exit("the workload failed; see above"))


def in_turns(case: str, trees: Sequence[Path], seconds: float, stretches: int) -> list[Timing]:
    with contextlib.ExitStack() as stack:
        processes, timings = [], []
        for tree in trees:
            variables = {
                **os.environ,
                "PYTHONPATH": str(tree),
                "SIM_SAMPLES": str(SAMPLES),
                "OPENBLAS_NUM_THREADS": "1",
            }
            command, pipe = [sys.executable, "-m", "benchmarks.cases", case], subprocess.PIPE
            processes.append(
                stack.enter_context(subprocess.Popen(command, 1, None, pipe, pipe, cwd=tree, env=variables, text=True))
            )
            timings.append(Timing(_answer(processes[-1]), [], 0))
        for _ in range(stretches):
            for index, process in enumerate(processes):
                print(seconds, file=process.stdin, flush=True)
                rate, peak = _answer(process)
                timings[index] = Timing(timings[index].checks, [*timings[index].rates, rate], peak)
    return timings
