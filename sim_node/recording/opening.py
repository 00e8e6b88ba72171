"""Tells a recording from a Bluesim log by what is on the disk."""

from __future__ import annotations

import os
from pathlib import Path

from sim_node.core.errors import InputError
from sim_node.recording.bluesim_playback import BluesimPlayback
from sim_node.recording.format import MANIFEST
from sim_node.recording.logs.bluesim import paths_of
from sim_node.recording.playback import Playback
from sim_node.recording.recorded import RecordedPlayback


def bluesim_log_at(path: Path) -> Path | None:
    """A log is named by either of its files, by what their names start with, or by a folder that holds only it."""
    if os.path.isfile(path / MANIFEST):
        return None
    if any(map(os.path.isfile, paths_of(path))):
        return path
    logs = sorted(path.glob("*_meta.txt")) if os.path.isdir(path) else []
    if len(logs) > 1:
        raise InputError(f"{path}: holds {len(logs)} Bluesim logs. Name one, such as {logs[0]}.")
    return logs[0] if logs else None


def open_playback(path: Path) -> Playback:
    path = path.expanduser()
    log = bluesim_log_at(path)
    return BluesimPlayback(log) if log else RecordedPlayback(path)
