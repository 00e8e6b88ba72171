"""Image files as brightness and opacity, whatever their format, depth or extension."""

from __future__ import annotations

import contextlib
import math
import re
import struct
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.files import read_bytes
from sim_node.maps.image_headers import NETPBM, PNG, declared_size

SUFFIXES = (".png", ".pgm", ".bmp", ".jpg", ".jpeg", ".ppm", ".pbm", ".pnm", ".tif", ".tiff", ".webp")

_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_LOG_LEVEL_LOCK = threading.Lock()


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
    content = read_bytes(path, limits.IMAGE_BYTES)
    width, height = declared_size(content) or (0, 0)
    if width * height > limits.PIXELS:
        problem = f"has {width:,} x {height:,} pixels, and the limit is {limits.PIXELS:,}"
        raise InputError(f"{path}: {problem}. Crop it or scale it down.")
    pixels = _decode(content) if min(width, height) > 0 else None
    if pixels is None or pixels.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"{path}: is not an image, or is cut short. Save it again as PNG, PGM or BMP.")
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1.0
    opaque = None
    if pixels.ndim == 3 and pixels.shape[2] == 4:
        # Many programs write 32-bit BMP files with the fourth byte left at zero.
        unused = content.startswith(b"BM") and not pixels[:, :, 3].any()
        opaque = None if unused else pixels[:, :, 3] == white
    elif content.startswith(PNG) and (clear := _transparent_grey(content)) is not None:
        opaque = pixels != clear
    if pixels.dtype.kind == "f" and not (pixels.min() >= 0 and pixels.max() <= 1.001):
        raise InputError(f"{path}: has floating-point pixels outside 0 to 1. Save it with 8 or 16 bits, as PNG.")
    return _as_bytes(pixels[:, :, :3] if pixels.ndim == 3 else pixels, white), opaque


def _as_bytes(pixels: np.ndarray, white: float) -> np.ndarray:
    if pixels.dtype == np.uint8 and white == 255:
        return np.ascontiguousarray(pixels)
    scaled = np.empty(pixels.shape, np.uint8)
    # In bands, because a whole image of doubles would take eight times its size.
    for row in range(0, len(pixels), 256):
        scaled[row : row + 256] = np.clip(np.rint(pixels[row : row + 256] * (255 / white)), 0, 255)
    return scaled


def _decode(content: bytes) -> np.ndarray | None:
    if (header := NETPBM.match(content)) and header["kind"]:
        return _decode_netpbm(content, header)
    if content.startswith(PNG):
        # libpng prints its complaints itself: about colour profiles in ordinary files, and about damage.
        chunks = list(_png_chunks(content))
        if not chunks or chunks[-1][0] != b"IEND":
            return None
        content = b"".join([PNG, *(chunk for kind, chunk in chunks if kind in _PNG_PIXEL_CHUNKS)])
    with _opencv_silenced(), contextlib.suppress(cv2.error):
        return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    return None


@contextlib.contextmanager
def _opencv_silenced() -> Iterator[None]:
    """Its complaints do not help. The log level belongs to the whole process, so threads take turns."""
    logging = getattr(cv2.utils, "logging", cv2)
    with _LOG_LEVEL_LOCK:
        level = logging.getLogLevel()
        logging.setLogLevel(0)
        try:
            yield
        finally:
            logging.setLogLevel(level)


def _png_chunks(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The kind and the whole of each chunk, up to the last one, or to one that is cut short or spoils the pixels."""
    view, start, kind = memoryview(content), len(PNG), b""
    while kind != b"IEND" and start + 12 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        chunk = view[start : start + length + 12]
        if len(chunk) < length + 12:
            return
        if kind in _PNG_PIXEL_CHUNKS and zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:], "big"):
            return
        yield kind, chunk
        start += length + 12


def _transparent_grey(png: bytes) -> int | None:
    """The decoded value that a grey PNG declares transparent. OpenCV heeds that only in colour ones."""
    depth, is_grey = png[24], png[25] == 0
    key = next((chunk[8:-4] for kind, chunk in _png_chunks(png) if kind == b"tRNS"), None) if is_grey else None
    return None if key is None else int.from_bytes(key[:2], "big") * max(255 // (2**depth - 1), 1)


def _decode_netpbm(content: bytes, header: re.Match[bytes]) -> np.ndarray | None:
    """OpenCV scales by the header's maximum in some of these formats and not in others."""
    kind, width, height, white = (int(header[part]) for part in ("kind", "width", "height", "white"))
    shape = (height, width, 3) if kind in (3, 6) else (height, width)
    count, start = math.prod(shape), header.end()
    if kind in (2, 3):
        body = re.sub(rb"#[^\r\n]*", b"", content[start:]).strip()
        if re.search(rb"[^\d\s]|\d{10}", body):
            return None
        values = np.fromstring(body, np.uint32, sep=" ")
    else:
        sample = np.dtype(">u2" if white > 255 else "u1")
        # One byte ends the header, but a program on Windows may have written two.
        start += content[start - 1 : start + 1] == b"\r\n" and len(content) - start > count * sample.itemsize
        values = np.frombuffer(content, sample, (len(content) - start) // sample.itemsize, start)
    if len(values) < count or not white:
        return None
    pixels = values[:count].reshape(shape)
    return _as_bytes(pixels[:, :, ::-1] if pixels.ndim == 3 else pixels, white)
