"""A lidar's layout, special values, noise and drop-outs, from its scans."""

from __future__ import annotations

import collections
import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from sim_node.hardware.drive_log import DriveLog, Scan, TopicLog
from sim_node.hardware.findings import Findings, rounded

# The fewest readings that give a figure, and the bins of range in which noise is measured.
MIN_SAMPLES, BINS = 300, 8
# Beams to each side that must lie on one straight wall.
WALL_BEAMS = 5
# A fan from -pi to pi has a beam at both ends. Scenarios read a fov from 6.28 up as a full turn, which has not.
ALMOST_A_TURN = 6.2799
# Chi-squared by which noise that grows with range must beat noise that does not.
EVIDENCE = 25.0


def _median(scans: Sequence[Scan], name: str) -> float:
    return float(np.median([getattr(scan, name) for scan in scans]))


def hits(scan: Scan) -> np.ndarray:
    """(beams,) m, and NaN for whatever is no distance."""
    is_hit = (
        (scan.ranges > 0) & (scan.ranges >= np.float32(scan.range_min)) & (scan.ranges < np.float32(scan.range_max))
    )
    return np.where(is_hit, scan.ranges, np.nan).astype(np.float64)


def fit_lidar(log: DriveLog, series: TopicLog, key: str, findings: Findings) -> float:
    """Sets what is under `key`, and returns the seconds that a scan takes."""
    every: list[Scan] = [scan for scan in series.rows if log.in_span(series.times.seconds[scan.number])] or series.rows
    lengths = collections.Counter(len(scan.ranges) for scan in every)
    beams = lengths.most_common(1)[0][0]
    scans = [scan for scan in every if len(scan.ranges) == beams]
    if len(lengths) > 1:
        findings.notes.append(f"{series.topic} has {min(lengths)} to {max(lengths)} beams. The commonest was taken.")
    layout = _layout(scans, series.topic, findings)
    sweep = abs(_median(scans, "time_increment")) * beams
    ranges = np.array([hits(scan) for scan in scans])
    # Near the end of its range, the errors that go beyond it are missing.
    well_within = np.where(ranges < 0.9 * layout["range_max"], ranges, np.nan)
    for name, value in {
        **layout,
        "spinning": sweep > 0,
        **_special_values(scans, ranges, key, findings),
        **_noise(log, series, scans, well_within, key, findings),
        **_dropout(ranges, layout["range_max"], key, findings),
    }.items():
        findings.settings[f"{key}.{name}"] = value
    turn = layout["fov"] / math.tau
    return turn / series.rate if sweep and series.rate else 0.0


def _layout(scans: Sequence[Scan], topic: str, findings: Findings) -> dict[str, float]:
    beams, first, increment = len(scans[0].ranges), _median(scans, "angle_min"), _median(scans, "increment")
    if increment < 0:
        first, increment = first + increment * (beams - 1), -increment
        findings.notes.append(f"The beams of {topic} go clockwise. The simulated ones cover the same, anticlockwise.")
    is_full = abs(increment * beams - math.tau) < increment / 2
    return {
        "beams": beams,
        "fov": round(math.tau, 6) if is_full else min(rounded(increment * max(beams - 1, 1), 7), ALMOST_A_TURN),
        "start_angle": rounded(first, 7),
        "range_min": rounded(max(_median(scans, "range_min"), 0), 5),
        "range_max": rounded(_median(scans, "range_max"), 5),
    }


def _special_values(scans: Sequence[Scan], ranges: np.ndarray, key: str, findings: Findings) -> dict[str, object]:
    """The commonest reading that is no distance stands for a miss, and the next under range_min for too near."""
    sent, found = np.array([scan.ranges for scan in scans]), dict[str, object]()
    is_mark, is_blind = np.isnan(ranges), (sent == 0).all(axis=0)
    # Beams that always read 0, where others have another value for a miss, have no sensor.
    if is_blind.any() and is_mark[:, ~is_blind].any() and not (sent[:, ~is_blind] == 0).any():
        found["reach"] = (~is_blind * rounded(scans[0].range_max, 5)).tolist()[:: int(np.sign(scans[0].increment))]
        is_mark[:, is_blind] = False
    values, counts = np.unique(sent[is_mark], return_counts=True)
    # A reading that is merely out of range differs each time.
    common = [
        float(each)
        for each, count in sorted(zip(values, counts), key=lambda pair: -pair[1])
        if count >= max(counts.sum() / 100, 3) or np.isinf(each)
    ]
    common = [each for each in common if not 1e6 < abs(each) < math.inf]
    miss = next((each for each in common if each != -math.inf), None)
    too_near = next((each for each in common if each < scans[0].range_min and each != miss), None)
    for name, value, event in (("miss", miss, "missed"), ("too_near", too_near, "was marked as too near")):
        if value is None:
            findings.not_shown.append(f"{key}.{name} did not show, since no beam {event}.")
        else:
            found[name] = rounded(value, 7)
    return found


def _dropout(ranges: np.ndarray, range_max: float, key: str, findings: Findings) -> dict[str, float]:
    """A beam has dropped out if both its neighbours hit one surface, well within range."""
    left, middle, right = ranges[:, :-2], ranges[:, 1:-1], ranges[:, 2:]
    is_surface = (np.abs(left - right) < 0.1 * left + 0.05) & (left < 0.8 * range_max) & ~np.isnan(middle).all(axis=0)
    if is_surface.sum() < MIN_SAMPLES:
        findings.not_shown.append(f"{key}.dropout needs more scans of surfaces within range.")
        return {}
    return {"dropout": rounded(float(np.isnan(middle[is_surface]).mean()))}


def _along_walls(ranges: np.ndarray, increment: float) -> tuple[np.ndarray, np.ndarray]:
    """Ranges and their errors. On a straight wall, a beam's two neighbours say what it should read."""

    def beside(beams: int) -> np.ndarray:
        return ranges[:, WALL_BEAMS + beams : max(ranges.shape[1] - WALL_BEAMS + beams, WALL_BEAMS + beams)]

    def expected(beams: int) -> np.ndarray:
        return 2 * math.cos(beams * increment) / (1 / beside(-beams) + 1 / beside(beams))

    distances, errors = (beside(-1) + beside(0) + beside(1)) / 3, (beside(0) - expected(1)) / math.sqrt(1.5)
    # Corners are told by other beams than these three, since choosing by the error would shrink it.
    bends = np.abs(expected(2) - expected(WALL_BEAMS)) / distances
    is_flat = np.isfinite(bends) & (np.abs(beside(-2) - beside(2)) < 0.2 * distances + 0.15) & (abs(increment) < 0.1)
    if is_flat.any():
        is_flat &= bends <= np.quantile(bends[is_flat], 0.7)
    return distances[is_flat], errors[is_flat]


def _at_rest(
    log: DriveLog, series: TopicLog, scans: Sequence[Scan], ranges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Ranges and their errors. While the robot stands, one scan should be like the next."""
    numbers = np.array([scan.number for scan in scans])
    is_still = log.is_still(series.times.seconds[numbers], 0.3 + 1.5 / (series.rate or 1))
    pairs = np.flatnonzero(is_still[1:] & is_still[:-1] & (np.diff(numbers) == 1))
    # A driver that sends one scan twice shows nothing by that.
    pairs = pairs[(np.abs(ranges[pairs + 1] - ranges[pairs]) > 0).any(axis=1)]
    errors = (ranges[pairs + 1] - ranges[pairs]) / math.sqrt(2)
    return ((ranges[pairs + 1] + ranges[pairs]) / 2)[np.isfinite(errors)], errors[np.isfinite(errors)]


def _deviation(errors: np.ndarray) -> float:
    """The standard deviation without corners and passers-by. A median alone would be 0 for whole millimetres."""
    spread = float(np.quantile(np.abs(errors), 0.8)) / 1.2816
    for _ in range(3):
        spread = float(np.sqrt(np.mean(errors[np.abs(errors) <= 3.5 * spread] ** 2)))
    return spread


def _noise_line(distances: np.ndarray, errors: np.ndarray) -> tuple[float, float] | None:
    """The standard deviation at no range, and its growth with each metre."""
    if len(distances) < MIN_SAMPLES:
        return None
    bins = np.array_split(np.argsort(distances), min(BINS, len(distances) // MIN_SAMPLES))
    middles, spreads = np.array([(distances[each].mean(), _deviation(errors[each])) for each in bins]).T
    weights = math.sqrt(2 * len(bins[0])) / np.maximum(spreads, 1e-5)
    (flat,), flat_misfit = nnls(weights[:, None], spreads * weights)
    (base, growth), misfit = nnls(np.column_stack([weights, weights * middles]), spreads * weights)
    return (base, min(growth, 1.0)) if flat_misfit**2 - misfit**2 > EVIDENCE else (flat, 0.0)


def _noise(
    log: DriveLog, series: TopicLog, scans: Sequence[Scan], ranges: np.ndarray, key: str, findings: Findings
) -> dict[str, float]:
    at_rest = _at_rest(log, series, scans, ranges)
    # A turn bends the walls in the scan of a spinning lidar.
    turns = log.turned(series.times.seconds[[scan.number for scan in scans]], 1 / (series.rate or 1))
    is_calm = (turns <= np.quantile(turns, 0.3)) | (not _median(scans, "time_increment"))
    along_walls = _along_walls(ranges[is_calm], _median(scans, "increment"))
    standing, moving = _noise_line(*at_rest), _noise_line(*along_walls)
    # Walls give far more samples, but hide noise that neighbouring beams share, and add their own roughness.
    if standing and moving:
        usual = [1, np.median(at_rest[0])]
        do_agree = math.isclose(np.dot(moving, usual), np.dot(standing, usual), rel_tol=0.15)
        standing = _noise_line(*np.hstack([at_rest, along_walls])) if do_agree else standing
    if not (line := standing or moving):
        findings.not_shown.append(f"{key}.noise needs more scans of surfaces within range.")
        return {}
    if not standing:
        findings.notes.append(f"{key}.noise comes from the roughness of walls, since the robot never stood still.")
    return {name: rounded(round(float(value), 5)) for name, value in zip(("noise", "noise_per_metre"), line)}
