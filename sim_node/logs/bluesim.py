"""Bluesim's pair of log files. They hold millimetres, z as depth, y mirrored, and headings that grow clockwise."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field

from sim_node.core import limits
from sim_node.core.documents import Document, parse_json
from sim_node.core.errors import InputError
from sim_node.core.files import read_text
from sim_node.core.outline import too_many
from sim_node.core.params import Params, Positive, Rate, validate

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


class _Meta(Params):
    model_config = ConfigDict(extra="ignore")

    arena: tuple[Positive, Positive, Positive] = Field(alias="Arena [mm]")
    frequency: Rate = Field(alias="Clock frequency [Hz]")


def read_bluesim(prefix: str | os.PathLike) -> BluesimLog:
    """Takes either file's path, or what the two names start with."""
    meta_path, data_path = paths_of(prefix)
    text = read_text(meta_path)
    # It is JSON, whatever its extension says.
    document = Document(str(meta_path), parse_json(text, str(meta_path)), text, is_json=True)
    with document.blamed():
        meta = validate(_Meta, document.data)
    rows = _read_rows(data_path)
    count, spare = divmod(rows.shape[1], 8)
    if spare not in (0, 4) or not count:
        raise InputError(f"{data_path}: has {rows.shape[1]} columns. It should have 8 a fish, and 4 for a predator.")
    quads, corner = rows.reshape(len(rows), -1, 4), np.array([0, *meta.arena[1:], 0])
    places = (quads - corner) / SCALE
    time, velocity = np.arange(len(rows)) / meta.frequency, quads[:, count : 2 * count] / SCALE
    return BluesimLog(document.data, time, places[:, :count], velocity, places[:, -1] if spare else None)


def _read_rows(path: Path) -> np.ndarray:
    """(rows, columns) finite numbers. Row by row, because numpy.loadtxt's row numbers are not the file's lines."""
    rows: list[np.ndarray] = []
    text = read_text(path)
    if text.count("\n") > limits.VALUES:
        raise too_many(str(path), "Use fewer rows.")
    for number, line in enumerate(text.split("\n"), 1):
        if not (written := line.partition("#")[0].strip()):
            continue
        if ";" in written:
            raise InputError(f"{path}:{number}: has semicolons. Save it with commas between numbers such as 0.5.")
        if written.count(",") > limits.VALUES:
            raise too_many(f"{path}:{number}", "Use fewer columns.")
        if quoted := re.search(r'"[-+]?[\d.]+,[\d,.]+"', written):
            raise InputError(
                f"{path}:{number}: has the number {quoted[0][:40]} with a comma in it. Write it as in 1250.5."
            )
        cells = written.replace('"', "").split(",")
        if (row := _numbers(cells)) is None:
            column, cell = next((index, cell) for index, cell in enumerate(cells, 1) if _numbers([cell]) is None)
            problem = f"column {column} should be a number, but is {cell.strip()[:40]!r}"
            raise InputError(f"{path}:{number}: {problem}. Mend or remove that row.")
        if rows and len(row) != len(rows[0]):
            problem = f"has {len(row)} columns, but the first row has {len(rows[0])}"
            raise InputError(f"{path}:{number}: {problem}. Mend or remove that row.")
        rows.append(row)
    if not rows:
        raise InputError(f"{path}: has no rows. Name the log of a run that has stepped.")
    return np.array(rows)


def _numbers(cells: list[str]) -> np.ndarray | None:
    try:
        row = np.array(cells, np.float64)
    except ValueError:
        return None
    return row if np.isfinite(row).all() else None
