"""Every kind of image that people save gives the same map."""

import io

import numpy as np
import pytest
from PIL import Image

from sim_node import InputError
from sim_node.maps.load import MapSettings, load_map

# Blocks of 16 pixels, whose edges JPEG keeps. Not square, and different when flipped either way.
CELLS = np.kron([[100, 0, 0], [0, 0, -1]], np.ones((16, 16), int))
GREY = np.select([CELLS == 100, CELLS == 0], [0, 255], 128).astype(np.uint8)
PICTURE = Image.fromarray(GREY)
CLEAR = Image.fromarray(np.where(CELLS == -1, 0, 255).astype(np.uint8))
BLACK_WHERE_CLEAR = Image.fromarray(np.where(CELLS == 0, 255, 0).astype(np.uint8))
BITS = Image.fromarray(CELLS != 100)


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def in_words(values):
    return "\r\n".join(" ".join(map(str, row.ravel())) for row in values).encode()


def scaled(white):
    return np.rint(GREY * (white / 255)).astype(int)


PALETTE = Image.fromarray(np.select([CELLS == 100, CELLS == 0], [2, 0], 1).astype(np.uint8))
PALETTE.putpalette([255] * 3 + [128] * 3 + [0] * 3)
DEEP = Image.fromarray(GREY.astype(np.uint16) * 257)
WITH_GREY = {
    **{f"grey {kind}": saved(PICTURE, kind) for kind in ("PNG", "BMP", "TIFF", "JPEG", "PPM")},
    **{f"rgb {kind}": saved(PICTURE.convert("RGB"), kind) for kind in ("PNG", "BMP", "TIFF", "JPEG", "PPM")},
    **{f"palette {kind}": saved(PALETTE, kind) for kind in ("PNG", "BMP", "TIFF")},
    **{f"16-bit {kind}": saved(DEEP, kind) for kind in ("PNG", "TIFF")},
    **{
        f"rgba {kind}": saved(Image.merge("RGBA", [BLACK_WHERE_CLEAR] * 3 + [CLEAR]), kind, lossless=True)
        for kind in ("PNG", "TIFF", "WEBP")
    },
    "grey with alpha": saved(Image.merge("LA", [BLACK_WHERE_CLEAR, CLEAR]), "PNG"),
    "palette with a clear entry": saved(PALETTE, "PNG", transparency=1),
    "grey with a clear value": saved(Image.fromarray(np.where(GREY == 128, 1, GREY)), "PNG", transparency=1),
    "progressive": saved(PICTURE.convert("RGB"), "JPEG", progressive=True),
    "cmyk": saved(PICTURE.convert("CMYK"), "JPEG"),
    "lzw": saved(PICTURE, "TIFF", compression="tiff_lzw"),
    "floats": saved(Image.fromarray(GREY / np.float32(255)), "TIFF"),
    "lossy webp": saved(PICTURE, "WEBP"),
    "ascii pgm": b"P2\n48 32\n255\n" + in_words(GREY),
    "ascii pgm to 15": b"\xef\xbb\xbfP2\r\n# GIMP\r\n48 # wide\r\n32\r\n15\r\n# rows\r\n" + in_words(scaled(15)),
    "ascii pgm to 65535": b"P2 48 32 65535 " + in_words(scaled(65535)),
    "ascii ppm to 100": b"P3 48 32 100\n" + in_words(np.dstack([scaled(100)] * 3)),
    "pgm with comments": b"P5\n# CREATOR: map_saver.cpp 0.050 m/pix\n48 32\n# white\n255\n" + GREY.tobytes(),
    "pgm to 100": b"P5 48 32 100\n" + scaled(100).astype("u1").tobytes(),
    "pgm to 1023": b"P5 48 32 1023\n" + scaled(1023).astype(">u2").tobytes(),
}
ONE_BIT = {
    **{f"1-bit {kind}": saved(BITS, kind) for kind in ("PNG", "BMP", "TIFF", "PPM")},
    "fax": saved(BITS, "TIFF", compression="group4"),
    "ascii pbm": b"P1\n48 32\n" + in_words((CELLS == 100).astype(int)),
}
KINDS = WITH_GREY | ONE_BIT


def cells_of(path, content):
    path.write_bytes(content)
    return load_map(MapSettings(file=path.name), path.parent).explored.cells[::-1]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_the_same_cells_under_any_extension(kind, tmp_path, capfd):
    for name in ("plan.png", "plan.PGM", "Plan été.JPG"):
        expected = CELLS.clip(0) if kind in ONE_BIT else CELLS
        np.testing.assert_array_equal(cells_of(tmp_path / name, KINDS[kind]), expected)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", KINDS)
def test_half_a_file_is_refused_in_one_line(kind, tmp_path, capfd):
    with pytest.raises(InputError, match=r"plan\.png: is not an image, or is cut short"):
        cells_of(tmp_path / "plan.png", KINDS[kind][: len(KINDS[kind]) // 2])
    assert capfd.readouterr().err == ""
