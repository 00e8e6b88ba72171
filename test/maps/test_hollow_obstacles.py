"""The insides of obstacles are unknown, as on a map that SLAM has made."""

import cv2
import numpy as np
import pytest

from sim_node.maps.base import FREE, OCCUPIED, UNKNOWN
from sim_node.maps.nav2 import export_nav2
from sim_node.scenario.compile import load_scenario
from support.worlds import ROOM, write_yaml


def map_of(settings):
    return load_scenario({"map": settings}).map


@pytest.fixture
def image(tmp_path):
    pixels = np.full((40, 60), 254, np.uint8)
    pixels[10:20, 10:30] = 0
    cv2.imwrite(str(tmp_path / "m.png"), pixels)
    return tmp_path / "m.png"


def assert_hollow(cells, occupied, unknown):
    assert (np.count_nonzero(cells == OCCUPIED), np.count_nonzero(cells == UNKNOWN)) == (occupied, unknown)
    beside_free = cv2.dilate((cells == FREE).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    assert not (beside_free & (cells == UNKNOWN)).any()


def test_a_drawn_obstacle_has_a_shell_of_one_cell(image):
    rim = 2 * (200 + 120) + 4
    assert_hollow(
        map_of({**ROOM, "obstacles": [[[0, 0], [1, 0], [1, 0.5], [0, 0.5]]]}).occupancy.cells, 56 + rim, 18 * 8
    )
    assert_hollow(map_of(str(image)).occupancy.cells, 56, 18 * 8)


def test_a_users_nav2_map_is_published_as_it_is_and_exported_hollow(image, tmp_path):
    own = map_of(str(write_yaml(tmp_path / "m.yaml", {"image": "m.png", "resolution": 0.05, "origin": [0, 0, 0]})))
    assert_hollow(own.occupancy.cells, 200, 0)
    export_nav2(own, tmp_path / "out.yaml")
    assert_hollow(map_of(str(tmp_path / "out.yaml")).occupancy.cells, 56, 18 * 8)


@pytest.mark.parametrize("name", ["flat", "warehouse"])
def test_built_in_maps_are_hollow(name):
    cells = map_of(name).occupancy.cells
    assert (cells == UNKNOWN).any()
    assert not cv2.erode((cells == OCCUPIED).view(np.uint8), np.ones((3, 3), np.uint8)).any()
