"""Bluesim's pair of log files."""

from __future__ import annotations

import contextlib
from pathlib import Path

import numpy as np

from sim_node.recording.export.destination import staging
from sim_node.recording.logs.bluesim import paths_of
from sim_node.recording.logs.bluesim_writer import BluesimWriter
from sim_node.recording.playback import Playback


def export_bluesim(playback: Playback, out: Path, force: bool) -> list[Path]:
    """`out` is what the two names start with."""
    paths, view = list(paths_of(out)), playback.seek(0)
    steps = np.diff(np.rint(playback.times / view.model.step)).astype(np.int64)
    with staging(paths, force) as folder, contextlib.closing(BluesimWriter(view, folder / out.name)) as writer:
        for frame, passed in enumerate(steps.tolist(), 1):
            writer.advance(playback.seek(frame), passed)
    return paths
