"""Image files as brightness and opacity, whatever their format, depth or extension."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.files import read_bytes

SUFFIXES = (".png", ".pgm", ".bmp", ".jpg", ".jpeg", ".ppm", ".pbm", ".pnm", ".tif", ".tiff", ".webp")

_SPACE = rb"(?:\s|#[^\r\n]*[\r\n])+"
_NETPBM = re.compile(rb"P([2356])" + _SPACE + rb"(\d{1,9})" + _SPACE + rb"(\d{1,9})" + _SPACE + rb"(\d{1,5})\s")


def read_image(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """(rows, columns) grey levels from 0 to 255, top row first, and which pixels are opaque, if any is not."""
    pixels, opaque = _read(path)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.ndim == 3 else pixels, opaque


def read_colors(path: Path) -> np.ndarray:
    """(rows, columns, 3) red, green and blue from 0 to 255, top row first. What is transparent is white."""
    pixels, opaque = _read(path)
    colors = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.ndim == 3 else cv2.COLOR_GRAY2RGB)
    if opaque is not None:
        colors[~opaque] = 255
    return colors


def _read(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    content = read_bytes(path, 4 * limits.PIXELS)
    header = _NETPBM.match(content)
    pixels = _decode_netpbm(content, header) if header else _decode(content)
    if pixels is None or not pixels.size:
        raise InputError(f"{path}: is not an image, or is cut short. Save it again as PNG, PGM or BMP.")
    if pixels.shape[0] * pixels.shape[1] > limits.PIXELS:
        raise InputError(f"{path}: has more than {limits.PIXELS:,} pixels. Crop it or scale it down.")
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1.0
    opaque = None
    if pixels.ndim == 3 and pixels.shape[2] == 4:
        # Many programs write 32-bit BMP files with the fourth byte left at zero.
        unused = content.startswith(b"BM") and not pixels[:, :, 3].any()
        opaque = None if unused else pixels[:, :, 3] == white
    if pixels.dtype != np.uint8:
        pixels = np.clip(np.rint(pixels * (255 / white)), 0, 255).astype(np.uint8)
    return np.ascontiguousarray(pixels[:, :, :3]) if pixels.ndim == 3 else pixels, opaque


@contextlib.contextmanager
def _decoders_silenced() -> Iterator[None]:
    """OpenCV and libpng print their complaints themselves, in words that do not help."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _decode(content: bytes) -> np.ndarray | None:
    with _decoders_silenced(), contextlib.suppress(cv2.error):
        return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    return None


def _decode_netpbm(content: bytes, header: re.Match[bytes]) -> np.ndarray | None:
    """OpenCV scales by the header's maximum in some of these formats and not in others."""
    kind, width, height, white = map(int, header.groups())
    shape = (height, width, 3) if kind in (3, 6) else (height, width)
    body = content[header.end() :]
    try:
        if kind in (2, 3):
            values = np.array(re.sub(rb"#[^\r\n]*", b"", body).split(), np.uint16)
        else:
            values = np.frombuffer(body, ">u2" if white > 255 else "u1", int(np.prod(shape)))
        values = values[: np.prod(shape)].reshape(shape)
        if white != 255:
            values = np.clip(np.rint(values * (255 / white)), 0, 255)
    except (ValueError, OverflowError, ZeroDivisionError):
        return None
    return (values[:, :, ::-1] if values.ndim == 3 else values).astype(np.uint8)
