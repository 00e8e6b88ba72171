"""The gap between a real robot and its profile, in figures."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sim_node.core.errors import InputError
from sim_node.hardware.compare_scans import ScanComparison, compare_scans
from sim_node.hardware.drive_log import DriveLog
from sim_node.hardware.fit_drive import commanded_windows
from sim_node.hardware.motion import STILL, Windows, compose, interpolate, inverted, path_of
from sim_node.hardware.playback import ideal_totals, simulated_totals
from sim_node.hardware.profiles import on_an_empty_floor
from sim_node.scenario.compile import Scenario

# Seconds over which paths are compared. Over a whole bag, one early error of heading would outweigh all the rest.
HORIZON = 5.0


@dataclass(frozen=True)
class Trajectory:
    """How one robot, real or not, has moved."""

    twists: np.ndarray  # (windows, 3) m/s, m/s and rad/s
    path: np.ndarray  # (times, 3) in the odom frame, from the real robot's first pose


@dataclass(frozen=True)
class DriveComparison:
    windows: Windows
    times: np.ndarray  # (n,) s, of the paths' poses
    real: Trajectory
    simulated: Trajectory
    ideal: Trajectory
    is_sound: np.ndarray  # (n - 1,) false across a spike or a gap in the real odometry

    @cached_property
    def is_moving(self) -> np.ndarray:
        """(windows,) whether the real or the ideal robot moves. Standing still is easy, and would dilute an error."""
        return (np.maximum(np.abs(self.real.twists), np.abs(self.ideal.twists)) > 3 * STILL).any(axis=1)

    def errors(self, run: Trajectory) -> dict[str, float | None]:
        """None is for a figure that the bag is too short for."""
        wrong = (run.twists - self.real.twists)[self.is_moving]
        places, headings = self._drifts(run)
        return {
            "speed_error": _rms(np.hypot(wrong[:, 0], wrong[:, 1])),
            "turn_rate_error": _rms(wrong[:, 2]),
            "position_error": _rms(places),
            "heading_error": _rms(headings),
            "final_position_error": float(np.hypot(*(run.path[-1] - self.real.path[-1])[:2])),
        }

    def _drifts(self, run: Trajectory) -> tuple[np.ndarray, np.ndarray]:
        """Metres and radians that it is off after each `HORIZON` seconds, from where the real robot was."""
        firsts = np.flatnonzero(self.times + HORIZON <= self.times[-1])
        lasts, breaks = np.searchsorted(self.times, self.times[firsts] + HORIZON), np.r_[0, np.cumsum(~self.is_sound)]
        own, real, ideal = (
            compose(inverted(each.path[firsts]), each.path[lasts]) for each in (run, self.real, self.ideal)
        )
        moves = (np.maximum(np.abs(real), np.abs(ideal)) > 3 * STILL * HORIZON).any(axis=1)
        wrong = (own - real)[moves & (breaks[firsts] == breaks[lasts])]
        return np.hypot(wrong[:, 0], wrong[:, 1]), wrong[:, 2]


@dataclass(frozen=True)
class Comparison:
    log: DriveLog
    profile: str
    drive: DriveComparison | None
    scans: list[ScanComparison]
    notes: list[str]

    def figures(self) -> dict[str, Any]:
        drive, figures = self.drive, dict[str, Any](start=self.log.start, end=self.log.end)
        if drive:
            moving = drive.real.twists[drive.is_moving]
            figures["real"] = {
                "moving_seconds": float((drive.windows.ends - drive.windows.starts)[drive.is_moving].sum()),
                "speed": _rms(np.hypot(moving[:, 0], moving[:, 1])),
                "turn_rate": _rms(moving[:, 2]),
            }
            figures |= {"simulated": drive.errors(drive.simulated), "ideal": drive.errors(drive.ideal)}
        return {**figures, "scans": {each.topic: each.figures() for each in self.scans}, "notes": self.notes}


def _rms(values: np.ndarray) -> float | None:
    return math.sqrt(np.mean(values**2)) if len(values) else None


def _compare_drive(log: DriveLog, windows: Windows, robot: Scenario, seed: int) -> DriveComparison:
    assert log.commands and log.motion
    motion, start, end = log.motion, windows.starts[0], windows.ends[-1]
    steps, ideal = ideal_totals(robot, log.commands, start, end)
    simulated = simulated_totals(robot, log.commands, steps, seed)
    first, last = np.searchsorted(motion.times, [start, end])
    times, is_sound = motion.times[first : last + 1], ~(motion.is_spike | motion.is_gap)[first:last]

    def run(known: np.ndarray, totals: np.ndarray) -> Trajectory:
        moves = np.diff(interpolate(times, known, totals), axis=0)
        return Trajectory(windows.means(known, totals), path_of(moves, motion.path[first]))

    runs = run(motion.times, motion.totals), run(steps, simulated), run(steps, ideal)
    return DriveComparison(windows, times, *runs, is_sound)


def compare_with(
    log: DriveLog, profile: str, world_map: str | None, pose: tuple[float, float, float] | None, seed: int
) -> Comparison:
    """`pose` is where on the map the robot is at the start of the bag."""
    notes, windows = list(log.notes), commanded_windows(log)
    robot = on_an_empty_floor({"profile": profile}, "--profile")
    scans = compare_scans(log, robot, world_map, pose, seed, notes) if world_map else []
    if windows is None or not len(windows.starts):
        lack = "commands" if not log.commands else "odometry" if not log.motion else "odometry after its first command"
        if not scans:
            raise InputError(f"{log.path}: has no {lack}, so there is no motion to compare. Record cmd_vel and odom.")
        return Comparison(log, profile, None, scans, [*notes, f"Motion was not compared, since the bag has no {lack}."])
    drive = _compare_drive(log, windows, robot, seed)
    if not drive.is_moving.any():
        notes.append("The robot stands still throughout, so speeds cannot be compared.")
    return Comparison(log, profile, drive, scans, notes)
