"""The grids of the MovingAI benchmarks."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from sim_node.core.errors import InputError
from sim_node.maps.base import FREE, OCCUPIED, Occupancy

PASSABLE, BLOCKED = ".GS", "@OTW"
_HEADER = re.compile(
    r"\s*type[ \t]+\w+\s+(?:(?:height[ \t]+(?P<height>\d{1,9})|width[ \t]+(?P<width>\d{1,9}))\s+){2}map[ \t]*\n"
)


def read_movingai(text: str, path: Path, resolution: float, origin: tuple[float, float, float]) -> Occupancy:
    """The first row is the top one."""
    if not (header := _HEADER.match(text)) or not (header["height"] and header["width"]):
        raise InputError(
            f"{path}:1: a MovingAI map starts with the lines `type octile`, `height N`, `width N` and `map`."
        )
    height, width, first = int(header["height"]), int(header["width"]), header[0].count("\n") + 1
    rows = [row.rstrip() for row in text[header.end() :].rstrip().split("\n")]
    for number, row in enumerate(rows, first):
        if odd := set(row) - set(PASSABLE + BLOCKED):
            raise InputError(
                f"{path}:{number}: {min(odd)!r} is no cell. Use one of {PASSABLE} for free, or {BLOCKED} for a wall."
            )
        if len(row) != width or not width:
            raise InputError(
                f"{path}:{number}: has {len(row)} cells, and the header's width is {width}. Make them agree."
            )
    if len(rows) != height:
        raise InputError(f"{path}: has {len(rows)} rows, and the header's height is {height}. Make them agree.")
    cells = np.frombuffer("".join(rows[::-1]).encode(), np.uint8).reshape(height, width)
    return Occupancy(
        np.where(np.isin(cells, list(BLOCKED.encode())), OCCUPIED, FREE).astype(np.int8), resolution, origin
    )
