"""robot_sf's JSON maps."""

import json

import numpy as np
import pytest

from sim_node import Simulation
from sim_node.core.errors import InputError
from sim_node.maps.load import MapSettings, load_map
from support.worlds import sim

ROOM = {"x_margin": [-10, 30], "y_margin": [5, 25]}
BLOCK = [[10, 10], [20, 10], [20, 20], [10, 20]]
ZONE = [[0, 6], [1, 9], [5, 9]]


@pytest.fixture
def read(tmp_path):
    def load(base=ROOM, **keys):
        # One top-level key a line, from line 2.
        lines = ",\n".join(f'"{key}": {json.dumps(value)}' for key, value in {**base, **keys}.items())
        (tmp_path / "map.json").write_text(f"{{\n{lines}\n}}")
        return load_map(MapSettings(file="map.json"), tmp_path)

    return load


def test_every_sample_runs(samples):
    files = [path for path in (samples / "robot_sf").rglob("*.*") if path.suffix in (".json", ".svg")]
    assert len(files) >= 8
    for path in files:
        simulation = Simulation.load(path)
        simulation.step(10)
        assert simulation.scenario.map.is_open(simulation.groups["robot"].pose2d[:, :2]).all(), path


def test_the_campus_gives_upstreams_pedestrian_count(samples, caplog):
    campus = load_map(MapSettings(file="uni_campus_big.json"), samples / "robot_sf")
    walks = [route for route in campus.routes if route.kind == "pedestrian"]
    metres = sum(np.hypot(*np.diff(route.waypoints, axis=0).T).sum() for route in walks)
    crowded = sum(zone.area for name, zone in campus.zones.items() if name.startswith("ped_crowded"))
    assert (len(campus.routes), len(walks)) == (20, 12)
    assert (np.ceil(0.01 * crowded), np.ceil(0.03 * metres)) == (15, 66)
    assert not caplog.messages


def test_zones_and_routes_keep_the_files_coordinates(read):
    route = {"spawn_id": 1, "goal_id": 0, "waypoints": [[1, 7], [8, 22]]}
    loaded = read(robot_spawn_zones=[ZONE, ZONE], goal_zones=[ZONE], robot_routes=[route])
    assert list(loaded.zones) == ["robot_spawn_0", "robot_spawn_1", "robot_goal_0"]
    assert loaded.zones["robot_goal_0"].exterior.coords[:4] == [(0, 6), (1, 9), (5, 9), (4, 6)]
    (only,) = loaded.routes
    assert (only.kind, only.spawn, only.goal) == ("robot", "robot_spawn_1", "robot_goal_0")
    assert only.waypoints.tolist() == route["waypoints"]


def test_the_oldest_schema(read):
    loaded = read(Obstacles={"Obstacle_0": {"ID": 0, "Vertex": BLOCK}}, NumberObstacles="1", Created="2020")
    assert loaded.free_area == 700


def test_the_pedestrian_librarys_schema(read):
    loaded = read(
        {"bounds": ROOM},
        obstacles=[{"name": "block", "vertices": BLOCK}],
        crowded_zones=[{"name": "square", "zone_rect": ZONE}],
        ped_routes=[{"name": "walk", "waypoints": [[0, 7], [5, 7]], "reversible": True}],
    )
    assert (loaded.free_area, loaded.zones["ped_crowded_0"].area) == (700, 12)
    assert [route.waypoints.tolist() for route in loaded.routes] == [[[0, 7], [5, 7]], [[5, 7], [0, 7]]]


def test_a_route_without_waypoints_joins_its_zones(read):
    goal = [[0, 20], [0, 22], [2, 22]]
    route = {"spawn_id": 0, "goal_id": 0, "waypoints": []}
    loaded = read(ped_spawn_zones=[ZONE], ped_goal_zones=[goal], ped_routes=[route])
    assert loaded.routes[0].waypoints == pytest.approx(np.array([[2.5, 7.5], [1, 21]]))


@pytest.mark.parametrize("missing", [1, -1])
def test_an_id_without_a_zone_is_a_warning(read, caplog, missing):
    route = {"spawn_id": 0, "goal_id": missing, "waypoints": [[0, 7]]}
    (loaded,) = read(ped_spawn_zones=[ZONE], ped_goal_zones=[ZONE], ped_routes=[route]).routes
    assert (loaded.spawn, loaded.goal) == ("ped_spawn_0", None)
    assert f"map.json:6: ped_routes[0]: has the goal id {missing}" in caplog.text


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"ped_routes": [{"waypoints": [[0, 15], [25, 15]]}]}, "passes through an obstacle at (10, 15)"),
        ({"ped_routes": [{"waypoints": [[15, 15]]}]}, "passes through an obstacle at (15, 15)"),
        ({"ped_routes": [{"waypoints": [[-8, 15], [0, 15]]}]}, "passes through an obstacle at (-5, 15)"),
        ({"ped_routes": [{"waypoints": [[0, 15], [0, 30]]}]}, "leaves the map"),
        ({"ped_goal_zones": [[[11, 11], [11, 12], [12, 12]]]}, "inside an obstacle"),
        ({"ped_goal_zones": [[[1, 11], [1, 12], [1, 13]]]}, "has no area"),
        ({"ped_route": []}, "Did you mean 'ped_routes'?"),
    ],
)
def test_slips_are_warned_about_with_their_line(read, caplog, keys, words):
    read(obstacles=[BLOCK, [[-5, 10], [-5, 20]]], **keys)
    (message,) = caplog.messages
    assert "map.json:5: " in message
    assert words in message


def test_a_route_along_a_wall_and_a_users_own_keys_are_fine(read, caplog):
    read(obstacles=[BLOCK], ped_routes=[{"waypoints": [[0, 10], [25, 10]]}], robot_notes="", description="")
    assert not caplog.messages


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"ped_goal_zones": [BLOCK]}, r"ped_goal_zones\[0\]: has 4 points. Give three"),
        ({"ped_goal_zones": None}, "should be a list"),
        ({"obstacles": [[[1, 2]]]}, "at least 2"),
        ({"obstacles": [[[1, 2], [3]]]}, r"obstacles\[0\]\[1\]: has too few values"),
        ({"obstacles": [{"vertices": [[1, 2], [3, float("nan")]]}]}, r"obstacles\[0\].vertices\[1\]\[1\]"),
        ({"obstacles": [{"name": "a"}]}, "has no `vertices`"),
        ({"obstacle": []}, "Did you mean 'obstacles'"),
        ({"robot_routes": [{"spawn_id": 0}]}, "waypoints: is missing"),
        ({"robot_routes": [{"waypoints": []}]}, "is empty"),
        ({"robot_routes": [{"spawn_id": True, "waypoints": [[1, 7]]}]}, "spawn_id: should be a number"),
    ],
)
def test_errors_name_the_file_and_line(read, keys, words):
    with pytest.raises(InputError, match=rf"map\.json:4: .*{words}"):
        read(**keys)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows(tmp_path, encoding):
    text = json.dumps({**ROOM, "obstacles": [BLOCK]}, indent="\t").replace("\n", "\r\n")
    (tmp_path / "MAP.JSON").write_bytes(text.encode(encoding))
    assert Simulation.load(tmp_path / "MAP.JSON").scenario.map.free_area == 700


def test_warnings_are_capped_and_stay_out_of_the_json(read, tmp_path):
    read(ped_routes=[{"spawn_id": 0, "waypoints": [[0, 7]]}] * 13)
    result = sim("run", tmp_path / "map.json", "--steps", 2, "--json")
    assert json.loads(result.stdout)["steps"] == 2
    assert result.stderr.count("there is no zone") == 10
    assert "3 more warnings" in result.stderr
