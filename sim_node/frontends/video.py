"""An MP4 of the world from above."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from sim_node.core.errors import InputError
from sim_node.recording.export.destination import staging
from sim_node.recording.playback import Playback
from sim_node.simulation.animation import FramePainter

RATE = 30


def _pictures(playback: Playback, size: int, speed: float) -> Iterator[np.ndarray]:
    """(rows, columns, 3) RGB, with even sides as H.264 needs."""
    first, last = float(playback.times[0]), float(playback.times[-1])
    painter, shown = FramePainter(size, RATE), -1
    for number in range(int(np.ceil((last - first) * RATE / speed - 1e-6)) + 1):
        frame = playback.frame_at(first + number * speed / RATE)
        if frame != shown:
            picture, shown = painter.paint(playback.seek(frame)), frame
            picture.caption(f"{playback.times[frame]:.1f} s")
            rows, columns = picture.pixels.shape[:2]
            pixels = np.pad(picture.pixels, ((0, rows % 2), (0, columns % 2), (0, 0)), "edge")
        yield pixels


def export_mp4(playback: Playback, out: Path, force: bool, size: int = 1080, speed: float = 1.0) -> list[Path]:
    """`size` is the longer side in pixels, and `speed` the simulated seconds in one second of video."""
    with staging([out], force) as folder:
        try:
            _encode(_pictures(playback, size, speed), folder / out.name)
        except av.FFmpegError as error:
            raise InputError(f"{out}: cannot be encoded ({error.strerror}). Make room, or lower --size.") from None
    return [out]


def _encode(pictures: Iterator[np.ndarray], path: Path) -> None:
    # An absolute path, since FFmpeg takes a name with a colon for a protocol.
    with av.open(str(path.absolute()), "w", "mp4", options={"movflags": "+faststart"}) as video:
        stream = video.add_stream("libx264", RATE, {"crf": "20", "preset": "veryfast"})
        for number, pixels in enumerate(pictures):
            if not number:
                stream.height, stream.width = pixels.shape[:2]
                stream.pix_fmt = "yuv420p"
            video.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        video.mux(stream.encode())
