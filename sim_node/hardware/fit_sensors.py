"""What all sensors share: the frame and its mount, the rate and the latency. And an IMU's errors at rest."""

from __future__ import annotations

import math

import numpy as np

from sim_node.core import limits
from sim_node.core.transforms import yaw_of
from sim_node.hardware.drive_log import DriveLog, TopicLog
from sim_node.hardware.findings import Findings, rounded

# Seconds from a stamp to its arrival beyond which the two clocks must differ.
MAX_AGE = 0.5
# Latencies under this many seconds are lost in any step.
LEAST_LATENCY = 0.005
MIN_STILL_SAMPLES = 30


def fit_mount(log: DriveLog, series: TopicLog, body_frame: str, key: str, findings: Findings) -> np.ndarray | None:
    """Returns the (4, 4) pose on the body."""
    if (mount := log.mount(series, body_frame)) is None:
        findings.not_shown.append(f"{key}.mount needs TF from {body_frame} to '{series.frame}'. Record /tf_static too.")
        return None
    if (tilt := math.acos(min(abs(mount[2, 2]), 1))) > 0.05:
        findings.notes.append(
            f"{series.frame} is tilted by {math.degrees(tilt):.0f} degrees, and is simulated as level."
        )
    x, y, z, yaw = (round(float(each), 5) + 0.0 for each in (*mount[:3, 3], yaw_of(mount)))
    findings.settings |= {f"{key}.mount": [x, y, yaw], f"{key}.height": z, f"{key}.upside_down": bool(mount[2, 2] < 0)}
    return mount


def fit_timing(log: DriveLog, series: TopicLog, sweep: float, key: str, findings: Findings) -> None:
    """`sweep` is the seconds that a reading takes, which have passed before it can be sent."""
    if rate := series.rate:
        findings.settings[f"{key}.rate"] = rounded(rate)
    findings.settings[f"{key}.best_effort"] = series.info.best_effort
    # The robot's clock may differ from the recorder's. Its odometry is then the measure, as if that came at once.
    offset = log.odometry.times.age if log.odometry else 0.0
    age = series.times.age - (0.0 if -LEAST_LATENCY < offset < MAX_AGE else offset)
    if not -0.1 < age < sweep + MAX_AGE:
        findings.not_shown.append(f"{key}.latency cannot be told, since its stamps are not on the bag's clock.")
        return
    # A reading that arrives sooner than it can be taken was stamped at its end, and not at its start.
    for name, seconds in (("latency", age - sweep), ("stamp_latency", sweep - max(age, 0))):
        findings.settings[f"{key}.{name}"] = round(seconds, 3) if LEAST_LATENCY < seconds <= 10 else 0.0


def fit_imu(log: DriveLog, series: TopicLog, mount: np.ndarray | None, key: str, findings: Findings) -> None:
    times, rows = series.times.seconds, np.array(series.rows)
    rows = rows[log.in_span(times) & log.is_still(times, 0.5) & (np.abs(rows) < limits.SPEED).all(axis=1)]
    if len(rows) < MIN_STILL_SAMPLES:
        findings.not_shown.append(f"{key}'s noise and bias need a robot that stands still for some seconds.")
        return
    turn = np.eye(3) if mount is None else mount[:3, :3]
    level = np.column_stack([rows[:, :3] @ turn[2], rows[:, 3:] @ turn[:2].T])
    # Differences leave out a bias that wanders, and the slopes on which the robot stood.
    gyro, *accelerations = np.sqrt(np.mean(np.diff(level, axis=0) ** 2, axis=0) / 2)
    bias = float(level[:, 0].mean())
    findings.settings |= {
        f"{key}.gyro_noise": rounded(gyro),
        f"{key}.gyro_bias": rounded(bias) if abs(bias) > 3 * gyro / math.sqrt(len(rows)) else 0.0,
        f"{key}.acceleration_noise": rounded(math.hypot(*accelerations) / math.sqrt(2)),
    }
    findings.not_shown.append(
        f"{key}.gyro_drift and acceleration_drift take hours at rest to show, and are not fitted."
    )
