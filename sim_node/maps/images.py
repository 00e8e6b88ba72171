"""Image files as brightness and opacity, whatever their format, depth or extension."""

from __future__ import annotations

import codecs
import io
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import BITSPERSAMPLE

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.io.files import DISK, Files

SUFFIXES = (".png", ".pgm", ".bmp", ".jpg", ".jpeg", ".ppm", ".pbm", ".pnm", ".tif", ".tiff", ".webp")

FORMATS = ("PNG", "PPM", "BMP", "JPEG", "TIFF", "WEBP", "GIF")

# Pillow's own guard against huge images lies below our limit.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, limits.PIXELS)


def read_image(path: Path, files: Files = DISK) -> tuple[np.ndarray, np.ndarray | None]:
    """(rows, columns) grey levels from 0 to 255, top row first, and which pixels are opaque, if any is not."""
    pixels, opaque = _read(path, files)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels, opaque


def read_colors(path: Path, files: Files = DISK) -> np.ndarray:
    """(rows, columns, 3) red, green and blue from 0 to 255, top row first. What is transparent is white."""
    pixels, opaque = _read(path, files)
    colors = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    if opaque is not None:
        colors[~opaque] = 255
    return colors


def _read(path: Path, files: Files) -> tuple[np.ndarray, np.ndarray | None]:
    content = files.read_bytes(path, limits.IMAGE_BYTES).removeprefix(codecs.BOM_UTF8)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = _opened(content)
            if image.width * image.height > limits.PIXELS:
                problem = f"has {image.width:,} x {image.height:,} pixels, and the limit is {limits.PIXELS:,}"
                raise InputError(f"{path}: {problem}. Crop it or scale it down.")
            return _deep_grey(image, path) if image.mode[0] in "IF" else _eight_bits(image)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path}: has over {limits.PIXELS:,} pixels. Crop it or scale it down.") from None
    except Exception:  # each of Pillow's decoders fails in its own way
        raise InputError(f"{path}: is not an image, or is cut short. Save it again as PNG, PGM or BMP.") from None


def _opened(content: bytes) -> Any:
    image: Any = Image.open(io.BytesIO(content), formats=FORMATS)
    # One byte ends a PGM's header, but a program on Windows may have written two, which leaves a byte over.
    if image.format == "PPM":
        start, size = image.tile[0][2], image.width * image.height * {"RGB": 3, "I": 2}.get(image.mode, 1)
        if content[start - 1 : start + 1] == b"\r\n" and len(content) - start > size:
            return Image.open(io.BytesIO(content[:start] + content[start + 1 :]), formats=FORMATS)
    return image


def _eight_bits(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    alpha = np.asarray(image.convert("RGBA").getchannel("A")) if image.has_transparency_data else None
    # Many programs write 32-bit BMP files with the fourth byte left at zero.
    opaque = None if alpha is None or (image.format == "BMP" and not alpha.any()) else alpha == 255
    return np.array(image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")), opaque


def _deep_grey(image: Any, path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Pillow's own conversion would clip 16 bits and floats, and not scale them."""
    pixels, white = np.asarray(image), 1 if image.mode == "F" else 2**16 - 1
    if image.mode == "I" and image.format == "TIFF":
        white = 2 ** (image.tag_v2[BITSPERSAMPLE][0] - 1) - 1
    if image.mode == "F" and not (pixels.min() >= 0 and pixels.max() <= 1.001):
        raise InputError(f"{path}: has floating-point pixels outside 0 to 1. Save it with 8 or 16 bits, as PNG.")
    opaque = pixels != image.info["transparency"] if "transparency" in image.info else None
    return cv2.convertScaleAbs(pixels.clip(0).astype(np.float32), alpha=255 / white), opaque
