"""Figures as HTML for the panel. All that a user named passes through here, and is escaped."""

from __future__ import annotations

import html
from collections.abc import Iterable

import numpy as np

from sim_node.viewer.frame import Frame

MOST_VALUES = 12
STYLE = "font-size:0.78em;padding:0 0.9em 0.5em;overflow-wrap:anywhere;font-variant-numeric:tabular-nums"


def note(text: str) -> str:
    return f'<div style="{STYLE};opacity:0.7">{html.escape(text)}</div>'


def table(rows: Iterable[tuple[str, str]]) -> str:
    cells = "".join(
        f'<div style="opacity:0.7">{html.escape(name)}</div><div style="text-align:right">{html.escape(value)}</div>'
        for name, value in rows
    )
    return f'<div style="{STYLE};display:grid;grid-template-columns:auto auto;gap:0 1em">{cells}</div>'


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _summary(reading: np.ndarray | None) -> str:
    if reading is None:
        return "not recorded"
    if reading.size <= MOST_VALUES:
        return ", ".join(f"{round(value, 3) + 0:g}" for value in reading.astype(float).ravel().tolist())
    shape = " x ".join(map(str, reading.shape))
    # In a table of readings the columns differ in kind, and the first is the main one.
    values = reading.reshape(len(reading), -1)[:, 0].astype(float)
    finite = values[np.isfinite(values)]
    return f"[{shape}] {finite.min():.3g} to {finite.max():.3g}" if len(finite) else f"[{shape}] none finite"


def selection(frame: Frame, wanted: str) -> str:
    if (selected := frame.selected) is None:
        return note(f"Nothing is named {wanted}." if wanted else "Click a robot or an object, or type its name.")
    position = frame.position[selected.row, : 3 if frame.setting.is_tank else 2]
    return table(
        [
            ("position", ", ".join(f"{value:.2f}" for value in position) + " m"),
            ("yaw", f"{frame.yaw[selected.row]:.2f} rad"),
            ("speed", f"{np.hypot(*selected.twist[:2]):.2f} m/s, {selected.twist[2]:.2f} rad/s"),
            *((name, _summary(reading)) for name, reading in selected.readings.items()),
        ]
    )
