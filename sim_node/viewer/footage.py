"""Frames of a playback in any order, each with the trails that lead up to it."""

from __future__ import annotations

import math
import time

import numpy as np

from sim_node.recording.playback import Playback
from sim_node.viewer.frame import Frame, Framer
from sim_node.viewer.trails import MOST_POINTS, SPACING


class Footage:
    def __init__(self, playback: Playback, framer: Framer, patience: float = math.inf) -> None:
        """`patience` is the seconds that one frame may spend on reading earlier ones. Past it, trails are shorter."""
        self._playback, self._framer, self._patience = playback, framer, patience
        self._last = -1
        self._seek_time = 0.0

    def frame(self, index: int) -> Frame:
        playback, now = self._playback, float(self._playback.times[index])
        moments = now - SPACING * np.arange(MOST_POINTS, 0, -1)
        earlier = np.unique(np.searchsorted(playback.times, moments + 1e-9, "right") - 1)
        earlier = earlier[(earlier > (self._last if index >= self._last else -1)) & (earlier < index)]
        affordable = int(min(self._patience / max(self._seek_time, 1e-9), len(earlier)))
        if index < self._last or affordable < len(earlier) or len(earlier) == MOST_POINTS:
            self._framer.interrupt()
        started = time.thread_time()
        for each in earlier[len(earlier) - affordable :].tolist():
            self._framer.note(playback.seek(each))
        engine, self._last = playback.seek(index), index
        self._seek_time = (time.thread_time() - started) / (affordable + 1)
        return self._framer.frame(engine, playback.has_readings)
