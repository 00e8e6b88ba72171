"""Counts the game pieces in a field's goals. It only reads, so a score is no part of the world or of its metrics."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sim_node.core.model import OBJECT
from sim_node.engine.placement import inside
from sim_node.recording.playback import Playback
from sim_node.simulation.view import WorldView

# Frames of a recording that are read for its plot.
MAX_SAMPLES = 200


class Score(NamedTuple):
    zone: str
    pieces: int
    place: tuple[float, float]  # m, map frame: its lower edge, where a sign hides no piece in the middle


def scores_of(view: WorldView) -> tuple[Score, ...]:
    settings = view.scenario.settings
    zones = settings.view.score
    if zones is None:
        zones = [name for name, zone in settings.zones.items() if zone.events]
    pieces = [group for group in view.model.groups.values() if zones and group.kind == OBJECT and not group.body.static]
    if not pieces:
        return ()
    poses = np.concatenate([view.bodies.pose[group.rows][view.bodies.solid[group.rows]] for group in pieces])
    areas = {name: view.zones[name] for name in zones if name in view.zones}
    return tuple(
        Score(name, int(inside(area, poses).sum()), (area.centroid.x, area.bounds[1])) for name, area in areas.items()
    )


def score_metrics(view: WorldView) -> dict[str, float]:
    return {f"{score.zone}_score": score.pieces for score in scores_of(view)}


def with_scores(playback: Playback) -> dict[str, np.ndarray]:
    """A recording's metrics, and its scores at the same times."""
    columns = playback.metrics()
    times = columns.get("time", ())
    if not (len(times) and scores_of(playback.seek(0))):
        return columns
    rows = np.unique(np.linspace(0, len(times) - 1, MAX_SAMPLES).round().astype(np.int64))
    samples = [score_metrics(playback.seek(playback.frame_at(times[row]))) for row in rows]
    latest = np.searchsorted(rows, np.arange(len(times)), "right") - 1
    scores = {name: np.array([sample.get(name, np.nan) for sample in samples])[latest] for name in samples[0]}
    return {**scores, **columns}
