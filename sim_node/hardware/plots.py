"""Simulated laid over real, as SVG."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from sim_node.frontends.reports import COLORS, as_svg, new_figure
from sim_node.hardware.compare import DriveComparison
from sim_node.hardware.compare_scans import ScanComparison, ScanPair
from sim_node.hardware.motion import STILL

LINES: dict[str, dict[str, Any]] = {
    "ideal": {"color": "#9ca3af", "linewidth": 1},
    "real": {"color": "#111827", "linewidth": 1.8},
    "simulated": {"color": COLORS[1], "linewidth": 1.1},
}
AXES = ("forward speed (m/s)", "sideways speed (m/s)", "turn rate (rad/s)")
CLOSE_UP_SECONDS, SHOWN_SCANS = 12.0, 3


def liveliest_span(drive: DriveComparison) -> tuple[float, float] | None:
    """The seconds in which the real speeds change most. None if the whole run is hardly longer."""
    starts, twists = drive.windows.starts, drive.real.twists
    if drive.windows.ends[-1] - starts[0] < 2 * CLOSE_UP_SECONDS or len(starts) < 2:
        return None
    changes = np.abs(np.diff(twists, axis=0)) / np.maximum(np.abs(twists).max(axis=0), 30 * STILL)
    totals = np.r_[0, np.cumsum(changes.sum(axis=1))]
    start = float(starts[np.argmax(np.interp(starts + CLOSE_UP_SECONDS, starts, totals) - totals)])
    return start, start + CLOSE_UP_SECONDS


def speeds_plot(drive: DriveComparison, span: tuple[float, float] | None = None) -> bytes:
    windows = drive.windows
    middles = (windows.starts + windows.ends) / 2
    shown = np.flatnonzero((middles >= span[0]) & (middles <= span[1])) if span else np.arange(len(middles))
    # A line is broken where the odometry had a gap or a spike.
    breaks = np.flatnonzero(windows.starts[shown[1:]] != windows.ends[shown[:-1]]) + 1
    is_sideways = np.abs([drive.real.twists[:, 1], drive.ideal.twists[:, 1]]).max() > 10 * STILL[1]
    axes = [0, 1, 2] if is_sideways else [0, 2]
    with new_figure(10.5, 1.9 * len(axes) + 0.4) as figure:
        for panel, axis in zip(figure.subplots(len(axes), sharex=True), axes):
            for name, style in LINES.items():
                line = np.column_stack([middles[shown], getattr(drive, name).twists[shown, axis]])
                panel.plot(*np.insert(line, breaks, np.nan, axis=0).T, label=name, **style)
            panel.set(ylabel=AXES[axis])
            panel.grid(axis="y", color="#e5e7eb")
        panel.set(xlabel="seconds from the start of the bag")
        figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
        return as_svg(figure)


def paths_plot(drive: DriveComparison) -> bytes:
    with new_figure(10.5, 5) as figure:
        panel = figure.add_subplot()
        for name, style in LINES.items():
            panel.plot(*getattr(drive, name).path[:, :2].T, label=name, marker="o", markevery=[-1], **style)
        panel.plot(*drive.real.path[0, :2], "s", color=COLORS[2], label="start")
        panel.set(xlabel="x in the odom frame (m)", ylabel="y (m)")
        panel.axis("equal")
        figure.legend(loc="outside upper center", ncols=4, frameon=False)
        return as_svg(figure)


def _draw_scan(panel: Axes, walls: np.ndarray, pair: ScanPair) -> None:
    points = np.r_[pair.real_points, pair.simulated_points, complex(*pair.pose[:2])]
    # A few far beams should not shrink the rest.
    reach = np.quantile(np.abs(points - points[-1]), 0.95) * 1.1 + 0.3
    ends = walls.reshape(-1, 2, 2)
    is_near = ((ends.min(axis=1) < pair.pose[:2] + reach) & (ends.max(axis=1) > pair.pose[:2] - reach)).all(axis=1)
    panel.add_collection(LineCollection(list(ends[is_near]), colors="#cbd5e1", linewidths=1, rasterized=True))
    for name, hits, size in (("real", pair.real_points, 4), ("simulated", pair.simulated_points, 2)):
        panel.plot(hits.real, hits.imag, ".", color=LINES[name]["color"], ms=size, mew=0, label=name, rasterized=True)
    panel.quiver(
        *pair.pose[:2], np.cos(pair.pose[2]), np.sin(pair.pose[2]), color=COLORS[2], pivot="middle", width=0.012
    )
    (left, bottom), (right, top) = pair.pose[:2] - reach, pair.pose[:2] + reach
    panel.set(title=f"at {pair.time:.1f} s", xlim=(left, right), ylim=(bottom, top), aspect="equal", xlabel="x (m)")


def scans_plot(scans: ScanComparison) -> bytes:
    chosen = np.linspace(0, len(scans.pairs) - 1, 2 * SHOWN_SCANS + 1)[1::2].round().astype(int)
    with new_figure(10.5, 6) as figure:
        panels = figure.subplot_mosaic([list(range(SHOWN_SCANS)), ["errors"] * SHOWN_SCANS], height_ratios=(2.4, 1))
        for column, index in enumerate(chosen):
            _draw_scan(panels[column], scans.walls, scans.pairs[index])
        lines = panels[0].get_legend_handles_labels()
        figure.legend(*lines, loc="outside upper center", ncols=2, frameon=False, markerscale=3)
        panel = panels["errors"]
        panel.hist(scans.errors.clip(-0.3, 0.3), np.linspace(-0.3, 0.3, 122).tolist(), color="#93b4f5")
        panel.set(xlabel="simulated minus real range (m); the outer bars hold all that lie beyond", ylabel="beams")
        return as_svg(figure)
