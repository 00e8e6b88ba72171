"""Figures as HTML for the panel. All that a user named passes through here, and is escaped."""

from __future__ import annotations

import base64
import html
import json
import math
from collections.abc import Iterable

import cv2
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


def paragraph(text: str) -> str:
    return f'<div style="{STYLE};font-size:0.85em">{html.escape(text)}</div>' if text else ""


def words_for_script(name: str, words: Iterable[str]) -> str:
    """Not shown: keyboard.js reads them."""
    return f'<div hidden id="{name}" data-words="{html.escape(json.dumps(list(words)))}"></div>'


def number(value: float, unit: str = "") -> str:
    if math.isnan(value):
        return "none yet"
    return f"{value:{',.0f' if abs(value) >= 1000 else '.4g'}} {unit}".strip()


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


def picture(name: str, info: SensorInfo, reading: np.ndarray) -> str:
    """A camera's image. Depth goes from light to dark with distance, and each id has a colour."""
    assert info.projection
    if info.kind == "image":
        pixels = np.ascontiguousarray(reading[..., ::-1])
    elif info.kind == "depth_image":
        nearness = 1 - np.sqrt(
            np.nan_to_num(reading, nan=np.inf).clip(0, info.projection.range_max) / info.projection.range_max
        )
        pixels = cv2.applyColorMap((255 * nearness).astype(np.uint8), cv2.COLORMAP_MAGMA)
    else:
        pixels = cv2.applyColorMap((reading.astype(np.int64) * 83 % 251).astype(np.uint8), cv2.COLORMAP_TURBO)
    data = base64.b64encode(cv2.imencode(".jpg", pixels)[1].tobytes()).decode()
    style = "width:100%;padding:0 0.7em;box-sizing:border-box;image-rendering:pixelated"
    return f'<img alt="{html.escape(name)}" style="{style}" src="data:image/jpeg;base64,{data}">{note(name)}'


def selection(frame: Frame, wanted: str) -> str:
    if (selected := frame.selected) is None:
        return note(f"Nothing is named {wanted}." if wanted else "Click a robot or an object, or type its name.")
    position = frame.position[selected.row, : 3 if frame.setting.is_tank else 2]
    cameras = {
        name: each for name, each in selected.readings.items() if selected.sensors[name].is_camera and each is not None
    }
    return "".join(picture(name, selected.sensors[name], reading) for name, reading in cameras.items()) + table(
        [
            ("position", ", ".join(f"{value:.2f}" for value in position) + " m"),
            ("yaw", f"{frame.yaw[selected.row]:.2f} rad"),
            ("speed", f"{np.hypot(*selected.twist[:2]):.2f} m/s, {selected.twist[2]:.2f} rad/s"),
            *(
                row
                for name, info in selected.sensors.items()
                if name not in cameras
                for row in _rows(name, info, selected.readings[name])
            ),
        ]
    )
