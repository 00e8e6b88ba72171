import logging

import cv2
import numpy as np
import pytest
import shapely

from sim_node import InputError, Simulation
from sim_node.core import resources
from sim_node.maps.load import MapSettings, load_map
from support.reference import cell_edges, deepest_overlaps
from support.worlds import ROOT, sim, write_yaml

GREYS = np.array([[0, 50, 100, 150, 205, 254]], np.uint8)


def nav2(tmp_path, image=GREYS, **keys):
    cv2.imwrite(str(tmp_path / "m.png"), image)
    settings = {"image": "m.png", "resolution": 0.5, "origin": [0, 0, 0], "negate": 0}
    return write_yaml(tmp_path / "m.yaml", {**settings, "occupied_thresh": 0.65, "free_thresh": 0.196, **keys})


def read(path, **settings):
    return load_map(MapSettings(file=str(path), **settings), ROOT)


@pytest.mark.parametrize(
    ("keys", "cells"),
    [
        ({}, [100, 100, -1, -1, -1, 0]),
        ({"free_thresh": 0.25}, [100, 100, -1, -1, 0, 0]),
        ({"negate": True}, [0, -1, -1, -1, 100, 100]),
        ({"mode": "scale"}, [100, 100, 91, 48, 0, 0]),
        ({"mode": "scale", "occupied_thresh": 1.0, "free_thresh": 0.0}, [100, 80, 61, 41, 20, 0]),
        ({"mode": "raw", "negate": 1}, [0, 50, 100, -1, -1, -1]),
    ],
)
def test_modes_and_thresholds_and_that_only_full_cells_are_walls(tmp_path, keys, cells):
    world_map = read(nav2(tmp_path, **keys))
    assert world_map.occupancy.cells.tolist() == [cells]
    centres = np.column_stack([0.25 + 0.5 * np.arange(6), np.full(6, 0.25)])
    assert world_map.is_open(centres).tolist() == [cell != 100 for cell in cells]
    solid = read(tmp_path / "m.yaml", unknown="solid")
    saved_unknown = (GREYS[0] == 205).tolist()
    assert solid.is_open(centres).tolist() == [
        cell not in (100, -1) and not (cell == 0 and is_grey) for cell, is_grey in zip(cells, saved_unknown)
    ]


def test_anything_not_opaque_is_unknown(tmp_path):
    image = np.array([[[0, 0, 0, 255], [0, 0, 0, 254], [255, 255, 255, 0], [255, 255, 255, 255]]], np.uint8)
    assert read(nav2(tmp_path, image)).occupancy.cells.tolist() == [[100, -1, -1, 0]]


def test_the_top_row_is_north_and_the_origin_turns_the_map(tmp_path, caplog):
    image = np.full((2, 4), 255, np.uint8)
    image[0, 3] = 0
    world_map = read(nav2(tmp_path, image, origin=[10, 20, np.pi / 2]))
    assert world_map.bounds == pytest.approx((9, 20, 10, 22))
    assert world_map.is_open(np.array([[9.25, 21.75], [9.75, 21.75], [10.25, 21]])).tolist() == [False, True, False]
    assert "AMCL" in caplog.text


@pytest.mark.parametrize("seed", range(5))
def test_tracing_gives_exactly_the_edges_between_wall_and_space_in_whole_runs(seed, tmp_path):
    solid = np.random.default_rng(seed).random((9, 14)) < 0.4
    cv2.imwrite(str(tmp_path / "m.png"), np.where(solid, 0, 255).astype(np.uint8)[::-1])
    world_map = read(tmp_path / "m.png", resolution=1)
    segments = world_map.walls.segments
    space = shapely.union_all([shapely.box(c, r, c + 1, r + 1) for r, c in zip(*np.nonzero(~solid))])
    assert shapely.MultiLineString(segments.reshape(-1, 2, 2).tolist()).equals(space.boundary)
    along = np.sign(segments[:, 2:] - segments[:, :2])
    assert world_map.is_open(segments[:, :2] + along / 2 + along[:, ::-1] * (-0.5, 0.5)).all()
    ends = {(*end, *direction) for end, direction in zip(segments[:, 2:].tolist(), along.tolist())}
    assert not ends & {(*start, *direction) for start, direction in zip(segments[:, :2].tolist(), along.tolist())}
    assert len(segments) < len(cell_edges(solid))


def encoded(extension, image, *options):
    return cv2.imencode(extension, image, options)[1].tobytes()


BLOCK = np.kron([[0, 1, 1], [1, 1, 1]], np.ones((8, 8))).astype(np.uint8)
FORMATS = {
    "grey.png": encoded(".png", BLOCK * 255),
    "one bit.PNG": encoded(".png", BLOCK * 255, cv2.IMWRITE_PNG_BILEVEL, 1),
    "sixteen.png": encoded(".png", BLOCK.astype(np.uint16) * 65535),
    "colour.bmp": encoded(".bmp", np.dstack([BLOCK * 255] * 3)),
    "empty alpha.bmp": encoded(".bmp", np.dstack([BLOCK * 255] * 3 + [0 * BLOCK])),
    "photo é.jpg": encoded(".jpg", BLOCK * 255),
    "really png.pgm": encoded(".png", BLOCK * 255),
    "max 15.pgm": b"P5\n# a comment\n24 16\n15\n" + (BLOCK * 15).tobytes(),
    "max 1000.pgm": b"P5 24 16 1000\n" + (BLOCK.astype(np.uint16) * 1000).astype(">u2").tobytes(),
    "text.pgm": b"P2\r\n24 16\r\n# a comment\r\n1\r\n" + " ".join(map(str, BLOCK.ravel())).encode(),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_kind_of_image_gives_the_same_map(name, tmp_path):
    (tmp_path / name).write_bytes(FORMATS[name])
    grid = read(tmp_path / name).explored
    np.testing.assert_array_equal(grid.cells[::-1], 100 * (1 - BLOCK))
    assert grid.resolution == 0.05


@pytest.mark.parametrize("content", [b"", b"hello", FORMATS["grey.png"][:50], FORMATS["max 15.pgm"][:99]])
def test_a_broken_image_is_named(content, tmp_path):
    (tmp_path / "m.png").write_bytes(content)
    with pytest.raises(InputError, match=r"m\.png: is not an image"):
        read(tmp_path / "m.png")


@pytest.mark.parametrize("written", ["/home/someone/maps/m.png", r"C:\Users\someone\m.png"])
def test_an_image_path_from_another_computer_falls_back_with_a_warning(written, tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        assert read(nav2(tmp_path, image=GREYS, free_thresh=0.2)).occupancy.cells.shape == (1, 6)
        text = (tmp_path / "m.yaml").read_text().replace("m.png", written)
        (tmp_path / "m.yaml").write_text(text)
        assert read(tmp_path / "m.yaml").occupancy.cells.shape == (1, 6)
    assert "is not on this computer" in caplog.text


def runs_cleanly(source):
    simulation = Simulation.load(source)
    simulation.step(200)
    assert simulation.engine.world.map.is_open(simulation.groups["robot"].pose2d[:, :2]).all()
    assert deepest_overlaps(simulation)[0] == 0
    return simulation.metrics()["distance"] > 0


@pytest.mark.parametrize("name", resources.maps())
def test_every_built_in_map_runs(name):
    assert runs_cleanly(name)


def test_other_peoples_maps_run(samples):
    polygons = [samples / "robot_sf" / f"{name}.json" for name in ("map_example", "map_small", "uni_campus_big")]
    grids = sorted((samples / "nav2").glob("*/*.yaml"))
    assert len(grids) >= 8
    for path in [*grids, *polygons]:
        if path.stem == "testmap2":
            runs_cleanly(path)
        else:
            assert runs_cleanly(path), path


@pytest.mark.parametrize("source", ["office", "maze", "racetrack"])
def test_an_exported_map_is_the_same_world(source, tmp_path):
    assert sim("export-map", source, "--out", tmp_path / "out.yaml").returncode == 0
    ours, exported = read(source), read(tmp_path / "out.yaml", unknown="solid")
    points = np.random.default_rng(0).uniform(ours.bounds[:2], ours.bounds[2:], (20_000, 2))
    walls = shapely.MultiLineString(ours.walls.segments.reshape(-1, 2, 2).tolist())
    differing = points[ours.is_open(points) != exported.is_open(points)]
    assert (shapely.distance(shapely.points(differing), walls) < 0.05).all()
    assert len(differing) < (1 if source == "office" else 200)
    again = sim("export-map", "flat", "--out", tmp_path / "out.yaml")
    assert again.returncode == 2
    assert "--force" in again.stderr


def test_a_wall_slimmer_than_a_cell_is_still_on_the_grid():
    slim = MapSettings(x_margin=(0, 4), y_margin=(0, 4), obstacles=[[[1.01, 0], [3.02, 4]]])
    grid = load_map(slim, ROOT).occupancy
    assert cv2.connectedComponents((grid.cells == 0).astype(np.uint8), connectivity=4)[0] == 1 + 2
