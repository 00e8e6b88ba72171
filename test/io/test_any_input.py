"""Properties of every reader: what was written comes back, and anything else is read or refused in one line."""

import json
import math
import re

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sim_node import InputError, read_bluesim
from sim_node.frontends.tcp import wire
from sim_node.io.documents import parse_document
from sim_node.maps.images import read_image
from sim_node.maps.svg import read_svg
from sim_node.scenario.importers.roborobo.properties import Properties
from support.readers import BLUESIM_META, EDITS, READERS, written

QUICK = settings(max_examples=30, derandomize=True, deadline=None, database=None)
FINITE = st.floats(-1e6, 1e6)
# Text such as 1e3 is a number in YAML 1.2, but PyYAML writes 1.1 and would not quote it.
TEXT = st.text(max_size=8).filter(lambda text: not re.match(r"[-+.\d]", text))
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | FINITE | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
PIECES = [b"", b"0", b"-1", b"0.001", b"1e9", b"1e999", b"nan", b"null", b"[]", b"{", b'"', b",", b"\\", b"\n", b"\xff"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any")


@pytest.fixture(scope="module", params=READERS)
def reader(request, tmp_path_factory):
    return READERS[request.param](tmp_path_factory.mktemp(request.param))


@st.composite
def spoilt(draw, seeds):
    """A sound input with a word, or a few bytes, replaced."""
    if seeds is EDITS:
        return draw(st.binary(min_size=6, max_size=6))
    seed, chance = draw(st.sampled_from(seeds)), draw(st.randoms(use_true_random=True))
    start, end = chance.choice([found.span() for found in re.finditer(rb"(?s)[\w.]+|\S", seed)])
    return seed[:start] + chance.choice([*PIECES, chance.randbytes(end - start)]) + seed[end:]


def test_the_inputs_that_are_spoilt_start_sound(reader):
    assert reader.seeds
    for seed in reader.seeds:
        reader.read(seed)


@settings(QUICK, max_examples=20)
@given(st.data())
def test_a_spoilt_input_is_read_soundly_or_refused_in_one_line(reader, data):
    try:
        reader.read(data.draw(spoilt(reader.seeds)))
    except InputError as error:
        assert re.fullmatch(r"/.+: .+[.?]", str(error))


@QUICK
@given(st.dictionaries(TEXT, DATA, max_size=3), st.booleans())
def test_yaml_and_json_give_back_what_was_written(data, compact):
    as_json = json.dumps(data, indent=None if compact else 1, ensure_ascii=compact)
    assert parse_document(as_json, "a.json").data == data
    assert parse_document(yaml.safe_dump(data, default_flow_style=compact), "a.yaml").data == data


@QUICK
@given(FINITE, st.sampled_from(["=", " = ", ":", " ", "\t=\\\n  "]), st.sampled_from(["{!r}", '"{!r}"', "{:.17e} # m"]))
def test_properties_give_back_a_number_however_it_is_spelled(folder, number, separator, spelling):
    text = f"! first\nrobot[1].x{separator}{spelling.format(number)}\n"
    assert Properties(written(folder / "a.properties", text.encode())).number("robot[1].x") == number


@QUICK
@given(st.integers(1, 65535), st.lists(st.floats(0, 1), min_size=6, max_size=6), st.booleans())
def test_a_pgm_is_scaled_by_its_own_white(folder, white, shares, in_words):
    values = np.rint(np.array(shares) * white).astype(">u2" if white > 255 else "u1")
    body = " ".join(map(str, values)).encode() if in_words else values.tobytes()
    grey, _ = read_image(written(folder / "a.pgm", b"P%d 3 2 %d\n" % (2 if in_words else 5, white) + body))
    np.testing.assert_allclose(grey, values.reshape(2, 3) / white * 255, atol=0.501)


@QUICK
@given(FINITE, FINITE, st.floats(0.1, 10), st.floats(-360, 360))
def test_an_svg_transform_moves_and_scales_a_wall_by_just_that(x, y, scale, degrees):
    transform = f"translate({x!r} {y!r}) rotate({degrees!r}) scale({scale!r})"
    wall = f'<rect id="obstacle" x="-1" y="-2" width="2" height="4" transform="{transform}"/>'
    shape = read_svg(f'<svg width="9" height="7">{wall}</svg>', "a.svg").obstacles[0].geometry
    assert (shape.area, shape.centroid.x, shape.centroid.y) == pytest.approx((8 * scale**2, x, 7 - y), abs=1e-5)


@QUICK
@given(st.lists(st.lists(FINITE, min_size=8, max_size=8), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_a_bluesim_log_gives_back_its_rows_in_metres(folder, rows, separator):
    written(folder / "a_meta.txt", BLUESIM_META.encode())
    text = "\n".join(separator.join(map(repr, row)) for row in rows)
    log = read_bluesim(written(folder / "a_data.txt", text.encode()))
    expected = [[[x / 1000, 1.78 - y / 1000, 1.17 - depth / 1000, -heading]] for x, y, depth, heading, *_ in rows]
    np.testing.assert_allclose(log.pose, expected, atol=1e-9)


@QUICK
@given(st.text(max_size=8), st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=3))
def test_a_tcp_message_is_one_line_and_comes_back_to_six_digits(name, values):
    line = wire.encode("actuatoroutput", being=name, values=values)
    message = wire.decode(line)
    assert (line.count(b"\n"), message["being"]) == (1, name)
    assert all(math.isclose(a, b, rel_tol=1e-5) for a, b in zip(message["values"], values, strict=True))
