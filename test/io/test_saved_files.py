"""However a file was saved or typed, it gives the same result, or a message with its line."""

import json
import re
import shutil
import unicodedata

import pytest

from sim_node import InputError, Simulation, read_bluesim
from sim_node.io.yaml_text import parse_yaml
from support import readers

TEXTS = {
    "scenario.yaml": readers.SCENARIO.replace("step: 0.02", "step: 0.01"),
    "scenario.json": json.dumps({**parse_yaml(readers.SCENARIO, ""), "step": 0.01}, indent=1, ensure_ascii=False)
    + "\n",
    "nav2.yaml": f"# A café\n{readers.NAV2}",
    "polygons.json": readers.POLYGONS,
    "drawing.svg": readers.SVG,
    "robots.properties": readers.PROPERTIES,
}
SAVED = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "notepad's unicode": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "no last line end": lambda text: text.rstrip().encode(),
    "exponents": lambda text: text.replace("0.01", "1e-2").encode(),
    "bare points": lambda text: re.sub(r"\b0\.(?=\d)", ".", text).encode(),
}


@pytest.fixture
def folder(tmp_path):
    readers.write_images(tmp_path)
    return tmp_path


def outcome(path, content):
    simulation = Simulation.load(readers.written(path, content), threads=1)
    simulation.step(2)
    return simulation.digest(), simulation.engine.world.map.walls.segments.tolist()


@pytest.mark.parametrize("name", TEXTS)
def test_encodings_line_ends_and_spellings_of_numbers(name, folder):
    text = TEXTS[name]
    plain = outcome(folder / name, text.encode())
    assert outcome(folder / name, text.replace("0.01", "0.02").encode()) != plain
    for how, save in SAVED.items():
        assert save(text) != text.encode(), how
        assert outcome(folder / name, save(text)) == plain, how


@pytest.mark.parametrize("name", [name for name in TEXTS if name != "drawing.svg"])
def test_numbers_in_quotes(name, folder):
    quoted = re.sub(r"(?<![\w.\"-])(?<![\w]\[)(-?\d+(\.\d+)?)(?![\w.\"])", r'"\1"', TEXTS[name])
    assert '"0.01"' in quoted
    assert outcome(folder / name, quoted.encode()) == outcome(folder / name, TEXTS[name].encode())


@pytest.mark.parametrize("name", TEXTS)
def test_accents_spaces_and_capitals_in_the_path(name, folder):
    elsewhere = shutil.copytree(folder, folder / "Mes cartes (été) 地図")
    content = TEXTS[name].encode()
    assert outcome(elsewhere / f"Mön {name.upper()}", content) == outcome(folder / name, content)


@pytest.mark.parametrize("name", ["nav2.yaml", "robots.properties"])
@pytest.mark.parametrize(("on_disk", "typed"), [("NFC", "NFC"), ("NFD", "NFC"), ("NFC", "NFD")])
def test_an_image_with_accents_as_linux_and_macos_store_them(name, on_disk, typed, folder):
    shutil.copy(folder / "world.png", folder / unicodedata.normalize(on_disk, "rez de chaussée.PNG"))
    text = TEXTS[name].replace("world.png", unicodedata.normalize(typed, "rez de chaussée.PNG"))
    assert outcome(folder / name, text.encode()) == outcome(folder / name, TEXTS[name].encode())


@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [
        ("scenario.yaml", "step: 0.01", "step: 0,01", "decimal comma"),
        ("scenario.yaml", "speed: 0.5", "speed: 0,5", "decimal comma"),
        ("scenario.yaml", "[1.31, 1, 3]", "[1,31, 1]", "decimal comma"),
        ("scenario.yaml", "beams: 8", "beams: 8, beams: 9", "'beams' is already set"),
        ("scenario.json", '"step": 0.01', '"step": 0,01', "decimal comma"),
        ("scenario.json", '"step": 0.01', '"step": "0,01"', "decimal comma"),
        ("scenario.json", '"beams": 8', '"beams": 8, "beams": 9', "'beams' is already set"),
        ("scenario.json", '"beams": 8', '"beams": 8,', "no comma after the last"),
        ("scenario.json", '"beams": 8', '"beams": 8 // few', "no comments"),
        ("nav2.yaml", "0.01", "0,01", "decimal comma"),
        ("nav2.yaml", "[-0.5, -2.25, 0.0]", "[-0,5, -2,25, 0]", "decimal comma"),
        ("nav2.yaml", "negate: 0", "mode: raw", "'mode' is already set on line 3"),
        ("polygons.json", "[8, 2]", "[8,5, 2]", "decimal comma"),
        ("polygons.json", "[8, 2]", "[8, 2] /* a fence */", "no comments"),
        ("polygons.json", "[8, 2]", "[8, 2],", "no comma after the last"),
        ("polygons.json", '"robot_goal_zones"', '"obstacles"', "'obstacles' is already set on line 2"),
        ("drawing.svg", 'x="2.5"', 'x="2,5"', "decimal comma"),
        ("drawing.svg", 'x="2.5"', 'x="2.5" x="3"', "duplicate attribute"),
        ("robots.properties", "0.5", "0,5", "decimal comma"),
        ("robots.properties", "gSigmaRef", "gMaxTranslationalSpeed", "already set at .*:6"),
    ],
)
def test_a_slip_is_named_with_its_line(name, right, wrong, words, folder):
    line = TEXTS[name][: TEXTS[name].index(right)].count("\n") + 1
    with pytest.raises(InputError, match=f"{name}:{line}: .*{words}"):
        outcome(folder / name, TEXTS[name].replace(right, wrong, 1).encode())


def test_a_bare_point_inside_json_text_stays(folder):
    path = readers.written(folder / "s.json", b'{"description": "from .5 \\" to .6", "step": .5, "map": "arena"}')
    settings = Simulation.load(path).scenario.settings
    assert (settings.description, settings.step) == ('from .5 " to .6', 0.5)


def log_of(folder, data, extension="txt"):
    readers.written(folder / f"run_meta.{extension}", readers.BLUESIM_META.encode("utf-16"))
    log = read_bluesim(readers.written(folder / f"run_data.{extension}", data))
    return log.pose.tolist(), log.velocity.tolist()


def test_a_bluesim_log_that_a_spreadsheet_has_saved(tmp_path):
    text = readers.BLUESIM_DATA
    plain = log_of(tmp_path, text.encode())
    assert plain[0][1][0] == pytest.approx([1.2105, 0.985, 0.67, -0.55])
    retyped = [text.replace(",", separator) for separator in (";", "\t", ", ", ",\t")]
    retyped += [text.replace("\n", ",\n"), f"# x, y\n{text},,,,,,,\n", re.sub(r"([-\d.]+)", r'"\1"', text)]
    for content in (*(save(text) for save in SAVED.values()), *(each.encode() for each in retyped)):
        assert log_of(tmp_path, content) == plain, content
    (tmp_path / "DOS").mkdir()
    assert log_of(tmp_path / "DOS", text.encode(), "TXT") == plain


@pytest.mark.parametrize(
    ("cell", "words"), [("#N/A", "is '#N/A'"), ("#DIV/0!", "is '#DIV/0!'"), ('"1210,5"', "decimal"), ("nan", "'nan'")]
)
def test_a_spoilt_cell_does_not_drop_its_row(cell, words, tmp_path):
    with pytest.raises(InputError, match=f"run_data.txt:2: column 1: .*{words}"):
        log_of(tmp_path, readers.BLUESIM_DATA.replace("1210.5", cell).encode())
