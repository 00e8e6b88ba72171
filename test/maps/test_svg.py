"""Inkscape maps."""

import math

import numpy as np
import pytest

from sim_node import Simulation
from sim_node.core.errors import InputError
from sim_node.maps.load import MapSettings, load_map

NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:i="http://www.inkscape.org/namespaces/inkscape"'
BOX = '<rect i:label="ped_goal_zone" x="1" y="2" width="4" height="2"/>'


def drawing(body, page='width="40" height="30"', prologue=""):
    """The body starts on line 2."""
    return f"{prologue}<svg {NAMESPACES} {page}>\n{body}\n</svg>"


@pytest.fixture
def read(tmp_path):
    def load(*parts, **named):
        (tmp_path / "map.svg").write_text(drawing(*parts, **named))
        return load_map(MapSettings(file="map.svg"), tmp_path)

    return load


@pytest.mark.parametrize(
    ("page", "corner"),
    [
        ('width="40mm" height="30mm"', (1, 26)),
        ('viewBox="-3 1 40 30"', (4, 27)),
        ('width="100%" height="100%" viewBox="0,0,40,30"', (1, 26)),
    ],
)
def test_a_unit_is_a_metre_and_y_points_up(read, page, corner):
    loaded = read(BOX, page)
    assert loaded.bounds == (0, 0, 40, 30)
    assert loaded.zones["ped_goal_0"].bounds[:2] == corner


def test_the_view_box_wins_with_a_warning(read, caplog):
    assert read(BOX, 'width="800" height="600" viewBox="0 0 40 30"').bounds == (0, 0, 40, 30)
    assert "map.svg:1: viewBox: makes the map 40 x 30 m" in caplog.text


@pytest.mark.parametrize(
    ("body", "bounds"),
    [
        (f'<g transform="translate(10)"><g transform="scale(2)">{BOX}</g></g>', (12, 22, 20, 26)),
        (f'<g transform="translate(10,5), rotate(90)">{BOX}</g>', (6, 20, 8, 24)),
        (f'<g transform="rotate(180 5 5)">{BOX}</g>', (5, 22, 9, 24)),
        (f'<g transform="matrix(1 0 0 -1 0 10)">{BOX}</g>', (1, 22, 5, 24)),
        (f'<g transform="skewX(45)">{BOX}</g>', (3, 26, 9, 28)),
        (f'<svg x="10" width="20" height="20" viewBox="0 0 10 10">{BOX}</svg>', (12, 22, 20, 26)),
        (f'<defs><g id="a">{BOX}</g></defs><use href="#a" x="1" transform="scale(2)"/>', (4, 22, 12, 26)),
    ],
)
def test_transforms(read, body, bounds):
    (zone,) = read(body).zones.values()
    assert zone.bounds == pytest.approx(bounds)


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        ('path d="m 5,5 h 10 v 10 h -10 z"', 100),
        ('path d="M5 5H15V15H5Z M7 7V9H9V7Z"', 96),
        ('path d="M5 5H15V15H5Z M7 7H9V9H7Z"', 100),
        ('path d="M5 5H15V15H5Z M7 7H9V9H7Z" style="fill-rule:evenodd"', 96),
        ('path d="M5 15 a5 5 0 0 1 10 0z" transform="skewX(30)"', 12.5 * math.pi),
        ('path d="M5 5 Q10 15 15 5"', 100 / 3),
        ('circle cx="10" cy="10" r="5"', 25 * math.pi),
        ('ellipse cx="10" cy="10" rx="5" ry="2"', 10 * math.pi),
        ('polygon points="5,5 15,5 15,15"', 50),
        ('line x1="1" y1="1" x2="5" y2="5"', 0),
    ],
)
def test_obstacles_of_every_shape(read, shape, area):
    loaded = read(f'<{shape} id="obstacle-2"/>')
    assert 1200 - loaded.open_space.area == pytest.approx(area, rel=0.005)
    assert len(loaded.walls.segments) > 4


def test_a_bound_is_an_outline(read):
    assert read('<rect id="bound" x="1" y="1" width="38" height="28"/>').free_area == pytest.approx(38 * 28, abs=0.01)


def test_zones_routes_and_single_pedestrians(read, caplog):
    loaded = read("""
        <rect i:label="robot_spawn_zone" id="obstacle" x="1" width="1" height="1"/>
        <rect i:label="robot_spawn_zone_0" x="5" width="1" height="1"/>
        <path i:label="crowded_zone" d="M10 10 h4 v4 z"/>
        <path i:label="robot_route_1_2" d="m2 2 3 0 v4"/>
        <circle i:label="single_ped_ann_goal" cx="9" cy="9" r="1"/>
        <circle i:label="single_ped_ann_start" cx="1" cy="9" r="1" transform="translate(1)"/>
        <circle i:label="single_ped_bob_start" cx="1" cy="9" r="1"/>
        <rect i:label="obstcle" width="1" height="1"/><text>Hall</text><rect id="rect7"/>""")
    corners = {name: zone.bounds[0] for name, zone in loaded.zones.items()}
    assert corners == {"robot_spawn_0": 5, "robot_spawn_1": 1, "ped_crowded_0": 10}
    assert [(route.kind, route.waypoints.tolist(), route.spawn, route.goal) for route in loaded.routes] == [
        ("robot", [[2, 28], [5, 28], [5, 24]], "robot_spawn_1", None),
        ("pedestrian", [[2, 21], [9, 21]], None, None),
    ]
    assert len(caplog.messages) == 3
    for words in (":6: robot_route_1_2: has the goal id 2", ":9: single_ped_bob_start", "Did you mean 'obstacle'"):
        assert words in caplog.text


def test_a_samples_layer_is_moved_by_its_transform(samples):
    loaded = load_map(MapSettings(file="classic_bottleneck.svg"), samples / "robot_sf" / "svg")
    (walk,) = (route for route in loaded.routes if route.kind == "pedestrian")
    assert walk.waypoints == pytest.approx(np.array([[20, 31.07145], [20, 16.365165]]))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("<rect x=1/>", "not valid XML"),
        ('<rect inkscape:label="obstacle"/>', "has no size"),
        ('<rect id="obstacle" width="1,5" height="1"/>', "width: '1,5' has a decimal comma"),
        ('<rect id="obstacle" width="-1" height="1"/>', "positive width"),
        ('<path id="obstacle" d="M 1 1 L 2 2 L 3"/>', "cannot be read"),
        ('<path id="obstacle" d="M 1 1 L 2 2 X 3 3"/>', "cannot be read"),
        ('<path id="ped_route"/>', "missing"),
        ('<path id="obstacle" d="M 1 1 L 1e999 2"/>', "m away"),
        (f'<g transform="translat(1)">{BOX}</g>', "transform"),
        (f'<g transform="matrix(1 2)">{BOX}</g>', "transform"),
        ('<g id="a"><use href="#a"/></g>', "clones itself"),
        ("<g>" * 100 + "</g>" * 100, "nested"),
    ],
)
def test_errors_name_the_file_and_line(read, body, words):
    with pytest.raises(InputError, match=rf"map\.svg:2: .*{words}"):
        read(body)


def test_a_page_needs_a_size(read):
    with pytest.raises(InputError, match=r"map\.svg:1: <svg>: has no size"):
        read(BOX, "")


def test_entities_never_read_a_file(read, tmp_path):
    (tmp_path / "other.xml").write_text(BOX)
    with pytest.raises(InputError, match="refers to a file"):
        read("&other;", prologue=f'<!DOCTYPE svg [<!ENTITY other SYSTEM "{tmp_path / "other.xml"}">]>')
    (tmp_path / "other.dtd").write_text(f"<!ENTITY other '{BOX}'>")
    assert not read("&other;", prologue=f'<!DOCTYPE svg SYSTEM "{tmp_path / "other.dtd"}">').zones


@pytest.mark.parametrize("entities", ['<!ENTITY b "x"><!ENTITY a "&b;&b;">', f'<!ENTITY a "{"x" * 2000}">'], ids=len)
def test_runaway_entities_are_refused(read, entities):
    with pytest.raises(InputError, match=r"Write (its|their) text in place"):
        read("&a;" * 1000, prologue=f"<!DOCTYPE svg [{entities}]>")


def test_a_plain_entity_is_fine(read):
    assert read(BOX, 'width="&w;" height="30"', '<!DOCTYPE svg [<!ENTITY w "50">]>').bounds == (0, 0, 50, 30)


@pytest.mark.parametrize(("encoding", "declared"), [("utf-8-sig", "UTF-8"), ("utf-16", "UTF-16"), ("utf-16", "UTF-8")])
def test_files_from_windows(tmp_path, encoding, declared):
    text = drawing(BOX, prologue=f'<?xml version="1.0" encoding="{declared}"?>\n').replace("\n", "\r\n")
    (tmp_path / "MAP.SVG").write_bytes(text.encode(encoding))
    assert list(Simulation.load(tmp_path / "MAP.SVG").scenario.map.zones) == ["ped_goal_0"]
