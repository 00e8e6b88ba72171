"""Frames of a playback in any order, each with the trails that lead up to it."""

from __future__ import annotations

import math
import time

import numpy as np

from sim_node.frontends.viewer.frame import Frame, FrameBuilder
from sim_node.frontends.viewer.scene.trails import MAX_POINTS, SPACING
from sim_node.recording.playback import Playback


class PlaybackFrames:
    def __init__(self, playback: Playback, frame_builder: FrameBuilder, timeout: float = math.inf) -> None:
        """`timeout` is the seconds that one frame may spend on reading earlier ones. Past it, trails are shorter."""
        self._playback, self._frame_builder, self._timeout = playback, frame_builder, timeout
        self._last = -1
        self._seek_time = 0.0

    def frame(self, index: int) -> Frame:
        playback, now = self._playback, float(self._playback.times[index])
        moments = now - SPACING * np.arange(MAX_POINTS, 0, -1)
        earlier = np.unique(np.searchsorted(playback.times, moments + 1e-9, "right") - 1)
        earlier = earlier[(earlier > (self._last if index >= self._last else -1)) & (earlier < index)]
        affordable = int(min(self._timeout / max(self._seek_time, 1e-9), len(earlier)))
        if index < self._last or affordable < len(earlier) or len(earlier) == MAX_POINTS:
            self._frame_builder.interrupt()
        started = time.thread_time()
        for each in earlier[len(earlier) - affordable :].tolist():
            self._frame_builder.note(playback.seek(each))
        view, self._last = playback.seek(index), index
        self._seek_time = (time.thread_time() - started) / (affordable + 1)
        return self._frame_builder.frame(view)
