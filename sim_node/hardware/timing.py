"""One clock for a bag, whose stamps may come from other machines, jump, or be missing."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

# Seconds by which a stamp may disagree with its neighbours before it counts as wrong.
JUMP = 0.5
NEIGHBOURS = 51


class Times(NamedTuple):
    seconds: np.ndarray  # (n,) on the recorder's clock, as evenly spaced as the stamps
    age: float  # s from a stamp to the message's arrival, usually. It is NaN if the stamps stand still
    jumps: int


def steady_times(received: np.ndarray, stamps: np.ndarray) -> Times:
    """Stamps say best how far apart messages are, and arrivals when they were. A running median joins the two."""
    if len(stamps) > 1 and not np.median(np.diff(stamps)):
        return Times(received, math.nan, 0)
    ages = received - stamps
    usual = median_filter(ages, NEIGHBOURS, mode="mirror") if len(ages) > NEIGHBOURS else np.median(ages) + 0 * ages
    is_wrong = np.abs(ages - usual) > JUMP
    # Messages that a network held up are late for a while, but their stamps go on evenly.
    steps = np.diff(stamps)
    is_even = (steps > 0) & (steps < JUMP + (np.median(steps) if len(steps) else 0))
    runs = np.cumsum(np.r_[0, ~is_even])
    is_wrong &= ~np.isin(runs, runs[~is_wrong]) | (ages < usual)
    jumps = np.count_nonzero(np.abs(np.diff(usual)) > JUMP) + np.count_nonzero(np.diff(is_wrong.astype(int)) > 0)
    return Times(np.where(is_wrong, received, stamps + usual), float(np.median(ages)), int(jumps))


def is_rising(seconds: np.ndarray) -> np.ndarray:
    """(n,) which are later than all before them."""
    return np.r_[True, seconds[1:] > np.maximum.accumulate(seconds)[:-1] + 1e-6][: len(seconds)]


def _periods(seconds: np.ndarray) -> np.ndarray:
    """The times between messages, without those in which one was lost."""
    gaps = np.diff(seconds[is_rising(seconds)])
    return gaps[gaps < 1.75 * np.quantile(gaps, 0.5, method="higher")] if len(gaps) else gaps


def rate_of(*choices: np.ndarray) -> float | None:
    """Hz, of whichever times (n,) are most evenly spaced. A period that alternates between two gives their mean."""
    if not (known := [periods for periods in map(_periods, choices) if len(periods)]):
        return None
    return float(np.clip(1 / min(known, key=lambda each: each.std() / each.mean()).mean(), 1e-3, 1e5))
