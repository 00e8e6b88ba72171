"""Figures as HTML for the panel. All that a user named passes through here, and is escaped."""

from __future__ import annotations

import html
from collections.abc import Iterable

import numpy as np

from sim_node.frontends.viewer.frame import Frame
from sim_node.plugins.info import SensorInfo

MAX_VALUES = 12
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


def _summary(reading: np.ndarray) -> str:
    if reading.size <= MAX_VALUES:
        return ", ".join(f"{round(value, 3) + 0:g}" for value in reading.astype(float).ravel().tolist())
    shape = " x ".join(map(str, reading.shape))
    # In a table of readings the columns differ in kind, and the first is the main one.
    values = reading.reshape(len(reading), -1)[:, 0].astype(float)
    finite = values[np.isfinite(values)]
    return f"[{shape}] {finite.min():.3g} to {finite.max():.3g}" if len(finite) else f"[{shape}] none finite"


def _rows(name: str, info: SensorInfo, reading: np.ndarray | None) -> list[tuple[str, str]]:
    """A row for each column, if each is one number."""
    if reading is None:
        return [(name, "not recorded")]
    if reading.shape != (len(info.columns),) or reading.size > MAX_VALUES:
        return [(name, _summary(reading))]
    labels = [f"{name}.{column.name}" if reading.size > 1 else name for column in info.columns]
    return [
        (label, f"{_summary(value)} {each.unit}".strip()) for label, each, value in zip(labels, info.columns, reading)
    ]


def selection(frame: Frame, wanted: str) -> str:
    if (selected := frame.selected) is None:
        return note(f"Nothing is named {wanted}." if wanted else "Click a robot or an object, or type its name.")
    position = frame.position[selected.row, : 3 if frame.setting.is_tank else 2]
    return table(
        [
            ("position", ", ".join(f"{value:.2f}" for value in position) + " m"),
            ("yaw", f"{frame.yaw[selected.row]:.2f} rad"),
            ("speed", f"{np.hypot(*selected.twist[:2]):.2f} m/s, {selected.twist[2]:.2f} rad/s"),
            *(row for name, info in selected.sensors.items() for row in _rows(name, info, selected.readings[name])),
        ]
    )
