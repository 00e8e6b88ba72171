"""Means and confidence intervals over seeds."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scipy.special import stdtrit

from sim_node.batch.plan import variant_key
from sim_node.batch.run import Result


@dataclass(frozen=True)
class Estimate:
    values: list[float]
    mean: float
    margin: float | None  # half of Student's 95% interval; one value has none


@dataclass(frozen=True)
class Summary:
    """One variant's runs. A metric for which no run has a number has no estimate."""

    parameters: dict[str, Any]
    finished: int
    failed: int
    estimates: dict[str, Estimate]


def estimate(values: list[float]) -> Estimate:
    count = len(values)
    margin = float(stdtrit(count - 1, 0.975)) * statistics.stdev(values) / math.sqrt(count) if count > 1 else None
    return Estimate(values, statistics.mean(values), margin)


def summarise(results: Sequence[Result]) -> list[Summary]:
    by_variant: dict[str, list[Result]] = {}
    for result in results:
        by_variant.setdefault(variant_key(result.parameters), []).append(result)
    summaries = []
    for runs in by_variant.values():
        numbers: dict[str, list[float]] = {}
        for run in runs:
            for name, value in run.metrics.items():
                if isinstance(value, int | float):
                    numbers.setdefault(name, []).append(float(value))
        failed = sum(bool(run.error) for run in runs)
        estimates = {name: estimate(values) for name, values in numbers.items()}
        summaries.append(Summary(runs[0].parameters, len(runs) - failed, failed, estimates))
    return summaries
