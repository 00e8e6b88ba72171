"""How a robot moved, from its odometry's poses. Twists are passed over, since drivers filter them or leave them out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

# Speeds are compared as means over at least this many seconds, so that the jitter of stamps counts for little.
WINDOW = 0.19
# Seconds without odometry after which nobody knows what the robot did.
MAX_GAP = 1.5
# m/s, m/s and rad/s under which a robot stands still, and under which no reading is a spike.
STILL, LEAST_SPIKE = np.array([0.003, 0.003, 0.01]), np.array([0.2, 0.2, 1.0])


def moves_between(poses: np.ndarray) -> np.ndarray:
    """(n - 1, 3) m ahead, m to the left and rad, along the arcs that join poses (n, 3)."""
    turn = (np.diff(poses[:, 2]) + np.pi) % (2 * np.pi) - np.pi
    chord = np.diff(poses[:, 0] + 1j * poses[:, 1]) * np.exp(-1j * (poses[:-1, 2] + turn / 2))
    arc = chord / np.sinc(turn / (2 * np.pi))
    return np.column_stack([arc.real, arc.imag, turn])


def path_of(moves: np.ndarray, start: np.ndarray) -> np.ndarray:
    """(n + 1, 3) poses from moves (n, 3), with a yaw that does not wrap."""
    yaw = start[2] + np.r_[0, np.cumsum(moves[:, 2])]
    chords = (moves[:, 0] + 1j * moves[:, 1]) * np.sinc(moves[:, 2] / (2 * np.pi)) * np.exp(0.5j * (yaw[1:] + yaw[:-1]))
    points = complex(*start[:2]) + np.r_[0, np.cumsum(chords)]
    return np.column_stack([points.real, points.imag, yaw])


def compose(frames: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """(..., 3) poses that are given in `frames` (..., 3), in the frame that those are given in."""
    points = frames[..., 0] + 1j * frames[..., 1] + (poses[..., 0] + 1j * poses[..., 1]) * np.exp(1j * frames[..., 2])
    return np.stack([points.real, points.imag, frames[..., 2] + poses[..., 2]], axis=-1)


def inverted(pose: np.ndarray) -> np.ndarray:
    point = -(pose[..., 0] + 1j * pose[..., 1]) * np.exp(-1j * pose[..., 2])
    return np.stack([point.real, point.imag, -pose[..., 2]], axis=-1)


def interpolate(seconds: np.ndarray, times: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(len(seconds), k) from rows (len(times), k)."""
    return np.column_stack([np.interp(seconds, times, column) for column in rows.T])


class Windows(NamedTuple):
    """Spans of time, each with the real robot's mean twist."""

    starts: np.ndarray  # (n,) s
    ends: np.ndarray
    twists: np.ndarray  # (n, 3) vx, vy and yaw rate in the body frame

    def means(self, times: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """(n, 3) another robot's mean twists, from the running totals (len(times), 3) of its moves."""
        moved = interpolate(self.ends, times, totals) - interpolate(self.starts, times, totals)
        return moved / (self.ends - self.starts)[:, None]

    def within(self, start: float, end: float) -> Windows:
        return Windows(*(each[(self.starts >= start) & (self.ends <= end)] for each in self))


@dataclass(frozen=True)
class Motion:
    times: np.ndarray  # (n,) s, rising, with n >= 2
    poses: np.ndarray  # (n, 3) in the odom frame, as they were sent

    @cached_property
    def _twists(self) -> tuple[np.ndarray, np.ndarray]:
        """(n - 1, 3) each: as they were sent, and as their neighbours suggest."""
        twists = moves_between(self.poses) / np.diff(self.times)[:, None]
        return twists, median_filter(twists, (7, 1), mode="mirror")

    @cached_property
    def is_spike(self) -> np.ndarray:
        """(n - 1,) the moves that differ from their neighbours by more than the robot ever went."""
        twists, usual = self._twists
        return (np.abs(twists - usual) > np.maximum(1.5 * np.abs(usual).max(axis=0), LEAST_SPIKE)).any(axis=1)

    @cached_property
    def is_gap(self) -> np.ndarray:
        return np.diff(self.times) > MAX_GAP

    @cached_property
    def moves(self) -> np.ndarray:
        """(n - 1, 3) with the spikes evened out."""
        twists, usual = self._twists
        return np.where(self.is_spike[:, None], usual, twists) * np.diff(self.times)[:, None]

    @cached_property
    def totals(self) -> np.ndarray:
        """(n, 3) the running totals of the moves."""
        return np.vstack([np.zeros(3), np.cumsum(self.moves, axis=0)])

    @cached_property
    def path(self) -> np.ndarray:
        """(n, 3) the poses without their spikes and resets."""
        return path_of(self.moves, self.poses[0])

    def windows(self, seconds: float = WINDOW) -> Windows:
        """Each begins and ends at a message. Those with a spike or a gap in them are left out."""
        following, ends = np.searchsorted(self.times, self.times + seconds), [0]
        while following[ends[-1]] < len(self.times):
            ends.append(int(following[ends[-1]]))
        is_sound = np.diff(np.r_[0, np.cumsum(self.is_spike | self.is_gap)][ends]) == 0
        times, twists = self.times[ends], np.diff(self.totals[ends], axis=0) / np.diff(self.times[ends])[:, None]
        return Windows(times[:-1][is_sound], times[1:][is_sound], twists[is_sound])

    def travelled(self, seconds: np.ndarray, margin: float) -> np.ndarray:
        """(n, 3) moves either way, from `margin` seconds before each of these times until as long after."""
        totals = np.vstack([np.zeros(3), np.cumsum(np.abs(self.moves) + self.is_gap[:, None], axis=0)])
        return interpolate(seconds + margin, self.times, totals) - interpolate(seconds - margin, self.times, totals)

    def is_still(self, seconds: np.ndarray, margin: float) -> np.ndarray:
        is_covered = (seconds >= self.times[0]) & (seconds <= self.times[-1])
        return is_covered & (self.travelled(seconds, margin) <= STILL * 2 * margin).all(axis=1)
