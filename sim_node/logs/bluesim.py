"""Bluesim's pair of log files. They hold millimetres, z as depth, y mirrored, and headings that grow clockwise."""

from __future__ import annotations

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sim_node.core.documents import parse_json
from sim_node.core.errors import InputError
from sim_node.core.files import read_text

# From our x, y, z and yaw to Bluesim's, and likewise for their rates.
SCALE = np.array([1000.0, -1000.0, -1000.0, -1.0])


def paths_of(prefix: str | os.PathLike) -> tuple[Path, Path]:
    stem = os.fspath(prefix).removesuffix("_meta.txt").removesuffix("_data.txt")
    return Path(f"{stem}_meta.txt"), Path(f"{stem}_data.txt")


@dataclass(frozen=True)
class BluesimLog:
    """In our units and axes."""

    meta: dict[str, Any]
    time: np.ndarray  # (t,) s, nominal
    pose: np.ndarray  # (t, n, 4) x, y, z and unwrapped yaw
    velocity: np.ndarray  # (t, n, 4) their rates, in the map frame
    predator: np.ndarray | None  # (t, 4)


def read_bluesim(prefix: str | os.PathLike) -> BluesimLog:
    """Takes either file's path, or what the two names start with."""
    meta_path, data_path = paths_of(prefix)
    meta = parse_json(read_text(meta_path), str(meta_path))
    try:
        _, width, depth = np.array(meta["Arena [mm]"], np.float64)
        period = 1 / float(meta["Clock frequency [Hz]"])
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        raise InputError(f"{meta_path}: needs 'Arena [mm]' with three sizes, and 'Clock frequency [Hz]'.") from None
    text = read_text(data_path)
    try:
        rows = np.loadtxt(io.StringIO(text if text.strip() else "0"), delimiter=",", ndmin=2)
    except ValueError as error:
        raise InputError(f"{data_path}: {str(error).split(';')[0]}. Mend or remove that row.") from None
    count, spare = divmod(rows.shape[1], 8)
    if spare not in (0, 4) or not count:
        raise InputError(f"{data_path}: has {rows.shape[1]} columns. It should have 8 a fish, and 4 for a predator.")
    quads, corner = rows.reshape(len(rows), -1, 4), np.array([0, width, depth, 0])
    places = (quads - corner) / SCALE
    predator = places[:, -1] if spare else None
    return BluesimLog(
        meta, period * np.arange(len(rows)), places[:, :count], quads[:, count : 2 * count] / SCALE, predator
    )
