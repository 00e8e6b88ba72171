"""The wheels: their size from joint states, and the odometry's errors from a localizer."""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import least_squares

from sim_node.core import limits
from sim_node.hardware.drive_log import DriveLog, TopicLog
from sim_node.hardware.findings import Findings, rounded
from sim_node.hardware.motion import Motion, interpolate

# Seconds over which moves are compared: long enough for a localizer to correct, short enough for many samples.
SPAN, MIN_SPANS = 2.0, 8
# Standard errors by which an error must differ from zero, and the least that is worth writing.
SIGMAS, LEAST_ERROR = 4.0, 2e-4
MAX_TICKS = 100_000


def _regress(inputs: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The factors (k,) and their standard errors, with outliers played down. None if the inputs (n, k) are alike."""
    if len(inputs) < MIN_SPANS or np.linalg.svd(inputs, compute_uv=False)[-1] < 0.2:
        return None
    factors = np.linalg.lstsq(inputs, outputs, rcond=None)[0]
    for _ in range(3):
        spread = max(1.5 * float(np.median(np.abs(inputs @ factors - outputs))), 1e-6)
        factors = least_squares(lambda each: inputs @ each - outputs, factors, loss="cauchy", f_scale=2 * spread).x
    # A localizer corrects now and then, and its median error between corrections is 0.
    spread = float(np.quantile(np.abs(inputs @ factors - outputs), 0.8)) / 1.28
    return factors, spread * np.sqrt(np.diag(np.linalg.inv(inputs.T @ inputs)))


def _ticks(angles: np.ndarray) -> int | None:
    """Per turn, if all the angles (n,) lie whole ticks apart."""
    moves = np.unique(np.abs(np.diff(angles)).round(9))
    if len(steps := np.diff(moves)[np.diff(moves) > math.tau / MAX_TICKS]) < 5:
        return None
    counts = moves / np.median(steps[steps < 1.5 * steps.min()])
    is_whole = np.quantile(np.abs(counts - counts.round()), 0.9) < 0.05
    return round(math.tau * counts.round().sum() / moves.sum()) if is_whole else None


def fit_wheel_geometry(log: DriveLog, joints: TopicLog, motion: Motion, findings: Findings) -> None:
    """For a differential drive. A wheel is a joint whose angle follows from the odometry's distance and turn."""
    windows, wheels = motion.windows(SPAN).within(log.start, log.end), {}
    moves = windows.twists[:, [0, 2]] * (windows.ends - windows.starts)[:, None]
    for name in list(dict.fromkeys(name for row in joints.rows for name in row))[:64]:
        angles = np.array([row.get(name, math.nan) for row in joints.rows])
        is_known = np.abs(angles) < limits.METRES
        if is_known.sum() < 2:
            continue
        times, angles = joints.times.seconds[is_known], np.unwrap(angles[is_known])
        turned = np.interp(windows.ends, times, angles) - np.interp(windows.starts, times, angles)
        if (fitted := _regress(moves, turned)) and (np.abs(fitted[0]) > 2 * SIGMAS * fitted[1] + 0.01).all():
            wheels[name] = 1 / fitted[0][0], -fitted[0][1] / fitted[0][0], angles  # signed radius, y and angles
    names = sorted(wheels, key=lambda name: -wheels[name][1])
    if len(names) != 2 or wheels[names[0]][1] * wheels[names[1]][1] >= 0:
        findings.not_shown.append(
            "drive.track and drive.wheel_radius need two wheels' joint states, in runs and turns."
        )
        return
    (left_radius, left, angles), (right_radius, right, _) = (wheels[name] for name in names)
    findings.settings |= {
        "drive.wheel_radius": rounded((abs(left_radius) + abs(right_radius)) / 2),
        "drive.track": rounded(left - right),
        "drive.axles": [0.0],
        "drive.joints": names,
        "drive.reversed_joints": [name for name in names if wheels[name][0] < 0],
    }
    if ticks := _ticks(angles):
        findings.settings["drive.odometry.ticks"] = ticks
    else:
        findings.not_shown.append("drive.odometry.ticks did not show in the joint states.")


def fit_wheel_errors(log: DriveLog, motion: Motion, track: float, findings: Findings) -> None:
    """Odometry cannot show its own errors, but a localizer's corrections of it do."""
    what = "drive.odometry's radius_error, radius_mismatch and track_error"
    if (localized := log.localized()) is None:
        findings.not_shown.append(f"{what} need TF from map to the odometry's frame, as AMCL or SLAM sends it.")
        return
    windows = motion.windows(SPAN).within(log.start, log.end)
    seconds = (windows.ends - windows.starts)[:, None]
    believed = windows.twists[:, [0, 2]] * seconds
    true_totals = Motion(motion.times, localized).totals
    true = interpolate(windows.ends, motion.times, true_totals) - interpolate(windows.starts, motion.times, true_totals)
    along, about = (_regress(believed, true[:, axis]) for axis in (0, 2))
    if not (along and about and 0.5 < along[0][0] < 1.5 and 0.7 < along[0][0] / (about[0][1] or math.inf) < 1.5):
        findings.not_shown.append(f"{what} need more runs and turns, in which the localizer keeps track.")
        return
    (scale, _), (curve, turn_scale) = along[0], about[0]
    errors = {
        "radius_error": (scale - 1, along[1][0]),
        "radius_mismatch": (curve * track * scale / turn_scale, about[1][0] * track),
        "track_error": (scale / turn_scale - 1, math.hypot(along[1][0], about[1][1])),
    }
    for name, (value, doubt) in errors.items():
        if max(SIGMAS * doubt, LEAST_ERROR) < abs(value) <= 0.5:
            findings.settings[f"drive.odometry.{name}"] = rounded(value)
        else:
            bound = max(abs(value) + 2 * doubt, LEAST_ERROR)
            findings.not_shown.append(f"drive.odometry.{name} cannot be told from 0, and is within {bound:.1g} of it.")
