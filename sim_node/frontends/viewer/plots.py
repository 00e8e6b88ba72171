"""Metrics over time: a bounded history, and its plots."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np
import viser

from sim_node.frontends.viewer import palette, tables
from sim_node.frontends.viewer.controls import set_value

MAX_POINTS = 400
ALWAYS_THERE = ("mean_speed", "collisions", "distance")
PLOTS = 2


class History:
    """Spans the whole run, and is thinned whenever it fills. One thread may add while another reads."""

    def __init__(self) -> None:
        self._samples: tuple[tuple[float, Mapping[str, float]], ...] = ()
        self._spacing = 0.0

    def add(self, time: float, metrics: Mapping[str, float]) -> None:
        kept, metrics = self._samples, {str(name): value for name, value in metrics.items() if isinstance(value, Real)}
        if kept and time < kept[-1][0]:
            kept, self._spacing = (), 0.0
        # The newest sample is always there, but stays only if it lies far enough from the one before.
        if kept and (time == kept[-1][0] or (len(kept) > 1 and kept[-1][0] - kept[-2][0] < self._spacing)):
            kept = kept[:-1]
        if len(kept) >= MAX_POINTS:
            kept = kept[::2]
            self._spacing = (time - kept[0][0]) / len(kept)
        self._samples = (*kept, (time, metrics))

    def columns(self) -> dict[str, np.ndarray]:
        """`time` and each of the newest sample's metrics, NaN where it was not reported."""
        samples = self._samples
        names = samples[-1][1] if samples else ()
        columns = {name: np.array([own.get(name, math.nan) for _, own in samples], float) for name in names}
        return {**columns, "time": np.array([time for time, _ in samples])}


class Plots:
    def __init__(self, gui: viser.GuiApi) -> None:
        self._names: list[str] = []
        self._plots = []
        axis: viser.uplot.Axis = {"font": "10px sans-serif"}
        line: viser.uplot.Series = {"stroke": f"rgb{palette.ACCENT}", "width": 2, "points": {"show": False}}
        for _ in range(PLOTS):
            choice = gui.add_dropdown("Plot", [""], visible=False)
            plot = gui.add_uplot(
                (np.zeros(1), np.zeros(1)),
                ({"label": "s"}, line),
                scales={"x": {"time": False}},
                axes=({**axis, "size": 26}, {**axis, "size": 44}),
                legend={"show": False},
                height=110,
                padding=(8, 12, 0, 0),
                visible=False,
            )
            self._plots.append((choice, plot))
        self._table = gui.add_html("")

    def draw(self, columns: Mapping[str, np.ndarray], until: float = math.inf) -> None:
        # A scenario's own metrics come first: they are what it is about.
        names = [name for name in columns if name not in ("time", *ALWAYS_THERE)]
        names += [name for name in ALWAYS_THERE if name in columns]
        times = columns.get("time", np.empty(0))
        count = int(np.searchsorted(times, until + 1e-9, "right"))
        picked = np.linspace(0, count - 1, min(count, MAX_POINTS)).round().astype(np.int64)
        for place, (choice, plot) in enumerate(self._plots):
            choice.visible = plot.visible = place < len(names)
            if place >= len(names):
                continue
            if names != self._names:
                chosen = choice.value
                choice.options = names
                set_value(choice, chosen if chosen in names else names[place])
            values = np.asarray(columns[choice.value if choice.value in names else names[place]], float)[picked]
            known = np.isfinite(values)
            data = np.asarray(times[picked][known], float), values[known]
            if not all(map(np.array_equal, data, plot.data)):
                plot.data = data
        self._names = names
        self._table.content = tables.table((name, tables.number(columns[name][count - 1])) for name in names if count)
