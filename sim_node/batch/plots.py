"""One metric's plot, as SVG."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sim_node.batch.plan import shown, variant_key
from sim_node.batch.summary import Estimate, Summary
from sim_node.frontends.reports import COLORS, as_svg, new_figure

MAX_DOTS, MAX_TICKS, MAX_LABEL = 2000, 12, 40


def plot(metric: str, sweeps: Mapping[str, Sequence[Any]], summaries: Sequence[Summary]) -> bytes:
    summaries = [summary for summary in summaries if metric in summary.estimates]
    varied = {key: values for key, values in sweeps.items() if len(values) > 1}
    with new_figure(5.2, 3.5) as figure:
        axes = figure.add_subplot()
        if varied:
            _against_sweep(axes, metric, varied, summaries)
        else:
            _histogram(axes, metric, summaries[0].estimates[metric])
        return as_svg(figure)


def _label(text: str, longest: int = MAX_LABEL) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= longest else f"…{text[1 - longest :]}"


def _histogram(axes: Axes, metric: str, estimate: Estimate) -> None:
    values = np.array(estimate.values)
    low, high = values.min(), values.max()
    if (values == np.rint(values)).all() and high - low < 30 and abs(high) < 1e12:
        edges = np.arange(low - 1.5, high + 2)  # with an empty bin on each side
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    else:
        # Values that differ only by rounding leave no room for bins.
        pad = 0 if high - low > 1e-9 * abs(high) else abs(high) * 0.05
        edges = np.linspace(low - pad, high + pad, int(np.clip(np.sqrt(len(values)) * 1.5, 5, 40)) + 1)
    axes.hist(values, edges.tolist(), color="#93b4f5", edgecolor="white")
    axes.axvline(estimate.mean, color=COLORS[1])
    if estimate.margin:
        axes.axvspan(
            estimate.mean - estimate.margin, estimate.mean + estimate.margin, color=COLORS[1], alpha=0.15, lw=0
        )
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel=_label(metric), ylabel="runs")


def _against_sweep(axes: Axes, metric: str, sweeps: Mapping[str, Sequence[Any]], summaries: Sequence[Summary]) -> None:
    """The first sweep runs along x, and each combination of the others has a colour."""
    key, *others = sweeps
    places, numeric = _lay_out(axes, key, sweeps[key])
    series: dict[str, list[Summary]] = {}
    for summary in summaries:
        series.setdefault(variant_key({other: summary.parameters[other] for other in others}), []).append(summary)
    gaps = np.diff(np.unique(list(places.values())))
    width = min(gaps.min() * 0.5, gaps.sum() * 0.02 * len(series)) / len(series) if len(gaps) else 0.1
    with_dots = sum(len(summary.estimates[metric].values) for summary in summaries) <= MAX_DOTS
    few, handles, labels = len(series) <= len(COLORS), [], []
    for number, members in enumerate(series.values()):
        color = COLORS[number] if few else matplotlib.colormaps["viridis"](number / len(series))
        shift = (number - (len(series) - 1) / 2) * width
        points = [
            (places[variant_key({key: each.parameters[key]})] + shift, each.estimates[metric]) for each in members
        ]
        points.sort(key=lambda point: point[0])
        for x, estimate in points if with_dots else ():
            spread = np.linspace(-0.3, 0.3, len(estimate.values) + 2)[1:-1] * width
            axes.plot(x + spread, estimate.values, ".", color=color, alpha=0.3, markeredgewidth=0)
        xs, means, margins = zip(*((x, each.mean, each.margin or np.nan) for x, each in points))
        handles.append(axes.errorbar(xs, means, margins, fmt="o-" if numeric else "o", color=color, capsize=3, ms=4))
        labels.append(_label(", ".join(shown(members[0].parameters[other]) for other in others), 24))
    if others:
        # With many series the colours form a ramp, of which the legend names evenly spaced steps.
        named = np.unique(np.linspace(0, len(series) - 1, len(COLORS)).round().astype(int))
        axes.legend(
            [handles[number] for number in named],
            [labels[number] for number in named],
            title=_label(", ".join(others), 70),
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=4 if max(map(len, labels)) < 10 else 2,
            frameon=False,
        )
    axes.grid(axis="y", color="#e5e7eb")
    axes.set(xlabel=_label(key, 70), ylabel=_label(metric))


def _lay_out(axes: Axes, key: str, values: Sequence[Any]) -> tuple[dict[str, float], bool]:
    """Each value's x, and whether the values are numbers. Numbers stand to scale unless that would crowd them."""
    numeric = all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
    ordered = sorted(values) if numeric else list(values)
    to_scale = numeric and bool(np.diff(ordered).min() * max(12, 2 * len(values)) > ordered[-1] - ordered[0])
    xs = [float(value) for value in (ordered if to_scale else range(len(values)))]
    stride = -(-len(values) // MAX_TICKS)
    labels = [_label(shown(value), 24) for value in ordered[::stride]]
    crowded = max(map(len, labels)) * len(labels) > 55
    axes.set_xticks(xs[::stride], labels, rotation=30 if crowded else 0, ha="right" if crowded else "center")
    if not numeric:
        axes.set_xlim(-0.5, len(values) - 0.5)
    return {variant_key({key: value}): x for value, x in zip(ordered, xs)}, numeric
