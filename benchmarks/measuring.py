"""Timing, and running each measurement in a new process so that its peak memory is its own."""

from __future__ import annotations

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")

SAMPLES = Path(os.environ.get("SIM_SAMPLES") or Path(__file__).resolve().parents[2] / "shared" / "samples")


def alone(function: Callable[..., Result], *arguments: Any) -> Result:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def steps_per_second(
    step: Callable[[], object], seconds: float, clock: Callable[[], float] = time.process_time
) -> float:
    """The median of three stretches of one run, each at least `seconds` long."""
    rates = []
    for _ in range(3):
        started, steps = clock(), 0
        while (elapsed := clock() - started) < seconds:
            step()
            steps += 1
        rates.append(steps / elapsed)
    return statistics.median(rates)


def peak_mebibytes() -> int:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return round(int(line.split()[1]) / 1024)
