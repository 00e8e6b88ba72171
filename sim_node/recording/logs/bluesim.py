"""Bluesim's pair of log files. They hold millimetres, z as depth, y mirrored, and headings that grow clockwise."""

from __future__ import annotations

import csv
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.numbers import decimal_comma
from sim_node.core.params import Params, Positive, Rate, validate
from sim_node.io.documents import Document
from sim_node.io.files import DISK
from sim_node.io.json_text import parse_json
from sim_node.io.yaml_text import too_many

# From our x, y, z and yaw to Bluesim's, and likewise for their rates.
SCALE = np.array([1000.0, -1000.0, -1000.0, -1.0])
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]{3,9}[!?]|#+[,;\t])")


def paths_of(prefix: str | os.PathLike) -> tuple[Path, Path]:
    stem = re.sub(r"_(meta|data)\.(txt|TXT)$", "", os.fspath(prefix))
    return Path(f"{stem}_meta.txt"), Path(f"{stem}_data.txt")


def _in_either_case(path: Path) -> Path:
    capitals = path.with_suffix(".TXT")
    return capitals if not DISK.is_file(path) and DISK.is_file(capitals) else path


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
    meta_path, data_path = map(_in_either_case, paths_of(prefix))
    text = DISK.read_text(meta_path)
    # It is JSON, whatever its extension says.
    document = Document(str(meta_path), parse_json(text, str(meta_path)), text)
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
    text = DISK.read_text(path)
    if text.count("\n") > limits.VALUES:
        raise too_many(str(path), "Use fewer rows.")
    for number, line in enumerate(text.split("\n"), 1):
        if not (cells := _cells(line, f"{path}:{number}")):
            continue
        if (row := _numbers(cells)) is None:
            column, cell = next((index, cell) for index, cell in enumerate(cells, 1) if _numbers([cell]) is None)
            problem = f"should be a number, but is {cell.strip()[:40]!r}. Mend or remove that row."
            raise InputError(f"{path}:{number}: column {column}: {decimal_comma(cell[:40]) or problem}")
        if rows and len(row) != len(rows[0]):
            problem = f"has {len(row)} columns, but the first row has {len(rows[0])}"
            raise InputError(f"{path}:{number}: {problem}. Mend or remove that row.")
        rows.append(row)
    if not rows:
        raise InputError(f"{path}: has no rows. Name the log of a run that has stepped.")
    return np.array(rows)


def _cells(line: str, place: str) -> list[str]:
    """As Bluesim or a spreadsheet writes them. A comment has none, but a spreadsheet's #N/A is no comment."""
    written = _COMMENT.split(line, 1)[0].strip(" ").rstrip(",;\t ")
    separator = ";" if ";" in written else "\t" if "\t" in written and not re.search(r",\s", written) else ","
    if written.count(separator) > limits.VALUES:
        raise too_many(place, "Use fewer columns.")
    try:
        return next(csv.reader([written], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise InputError(f"{place}: has a cell that is far too long for a number. Mend or remove that row.") from None


def _numbers(cells: list[str]) -> np.ndarray | None:
    try:
        row = np.array(cells, np.float64)
    except ValueError:
        return None
    return row if np.isfinite(row).all() else None
