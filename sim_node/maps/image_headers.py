"""An image's size from its header. OpenCV gives it only after it has allocated and decoded every pixel."""

from __future__ import annotations

import re
import struct

_SPACE = rb"(?:\s|#[^\r\n]*[\r\n])+"
# Kind, width, height and, except in a bitmap, the value of white.
NETPBM = re.compile(
    rb"(?:\xef\xbb\xbf)?P(?:(?P<bitmap>[14])|(?P<kind>[2356]))%b(?P<width>\d{1,9})%b(?P<height>\d{1,9})"
    rb"(?(kind)%b(?P<white>\d{1,5})(?:#[^\r\n]*)?)\s" % (_SPACE, _SPACE, _SPACE)
)
PNG = b"\x89PNG\r\n\x1a\n"
JPEG = b"\xff\xd8\xff"

_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_END = 0xD9
_TIFF_WIDTH, _TIFF_HEIGHT, _TIFF_TILE_WIDTH, _TIFF_TILE_HEIGHT, _TIFF_SHORT = 256, 257, 322, 323, 3


def declared_size(content: bytes) -> tuple[int, int] | None:
    """Width and height; None for another format, or a file that is cut short."""
    try:
        if header := NETPBM.match(content[:65536]):
            return int(header["width"]), int(header["height"])
        if content.startswith(PNG):
            return _pair(">II", content, 16)
        if content.startswith(b"BM"):
            width, height = _pair("<HH" if content[14:18] == b"\x0c\0\0\0" else "<ii", content, 18)
            return width, abs(height)
        if content.startswith(b"GIF8"):
            return _pair("<HH", content, 6)
        if content.startswith(JPEG):
            return _jpeg_size(content)
        if content.startswith((b"II*\0", b"MM\0*")):
            return _tiff_size(content)
        if content.startswith(b"RIFF") and content[8:12] == b"WEBP":
            return _webp_size(content)
    except struct.error:
        pass
    return None


def _pair(layout: str, content: bytes, offset: int) -> tuple[int, int]:
    first, second = struct.unpack_from(layout, content, offset)
    return first, second


def _jpeg_size(content: bytes) -> tuple[int, int] | None:
    """Reads on to the end marker, because libjpeg would fill in the rest of a file that is cut short."""
    offset, size = 2, None
    while marker := _JPEG_MARKER.search(content, offset):
        if marker[0][1] == _JPEG_END:
            return size
        if size is None and marker[0][1] in _JPEG_FRAMES:
            size = _pair(">HH", content, marker.end() + 3)[::-1]
        offset = marker.end() + struct.unpack_from(">H", content, marker.end())[0]
    return None


def _tiff_size(content: bytes) -> tuple[int, int]:
    """That of a tile if it is larger, since a whole one is allocated."""
    order = "<" if content.startswith(b"II") else ">"
    (directory,) = struct.unpack_from(f"{order}I", content, 4)
    (entries,) = struct.unpack_from(f"{order}H", content, directory)
    values: dict[int, int] = {}
    for offset in range(directory + 2, directory + 2 + 12 * entries, 12):
        tag, kind = _pair(f"{order}HH", content, offset)
        (value,) = struct.unpack_from(order + ("H" if kind == _TIFF_SHORT else "I"), content, offset + 8)
        values[tag] = max(value, values.get(tag, 0))
    width = max(values.get(_TIFF_WIDTH, 0), values.get(_TIFF_TILE_WIDTH, 0))
    return width, max(values.get(_TIFF_HEIGHT, 0), values.get(_TIFF_TILE_HEIGHT, 0))


def _webp_size(content: bytes) -> tuple[int, int]:
    if content[12:16] == b"VP8X":
        return 1 + int.from_bytes(content[24:27], "little"), 1 + int.from_bytes(content[27:30], "little")
    if content[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", content, 21)
        return 1 + (bits & 0x3FFF), 1 + (bits >> 14 & 0x3FFF)
    width, height = _pair("<HH", content, 26)
    return width & 0x3FFF, height & 0x3FFF
