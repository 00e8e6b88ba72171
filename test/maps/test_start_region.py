import re

import cv2
import numpy as np
import pytest
from scipy.ndimage import binary_erosion

from sim_node import InputError, Simulation
from sim_node.maps.load import MapSettings, load_map
from sim_node.maps.nav2 import export_nav2
from support.worlds import LIDAR, ROOT, load, scenario, sim, write_yaml

PIXEL = 0.1
WHITE = 254


def sheet(level=WHITE, rows=120, columns=160):
    """Row 0 is the lowest, so that pixel (row, column) is at x = column * PIXEL and y = row * PIXEL."""
    return np.full((rows, columns), level, np.uint8)


def box(image, x0, y0, x1, y1, fill=WHITE):
    """A floor from pixel x0, y0 up to x1, y1, with a wall of one pixel around it."""
    image[y0 - 1 : y1 + 1, x0 - 1 : x1 + 1] = 0
    image[y0:y1, x0:x1] = fill
    return image


def room_in(level):
    return box(sheet(level), 50, 40, 110, 80)


def track():
    return box(box(sheet(), 40, 30, 120, 90), 50, 40, 110, 80)


def bare(folder, image, **settings):
    cv2.imwrite(str(folder / "m.png"), image[::-1])
    return {"file": str(folder / "m.png"), "resolution": PIXEL, **settings}


def saved(folder, image, origin=(0, 0, 0), keys=None, **settings):
    cv2.imwrite(str(folder / "m.png"), image[::-1])
    file = {"image": "m.png", "resolution": PIXEL, "origin": list(origin), "free_thresh": 0.25, **(keys or {})}
    return {"file": str(write_yaml(folder / "m.yaml", file)), **settings}


def read(settings):
    return load_map(MapSettings(**settings), ROOT)


def starts(settings, count=30, seed=None):
    return load(top={"map": settings}, seed=seed, count=count, body={"radius": 0.15})[1].pose2d[:, :2]


def within(points, x0, y0, x1, y1):
    return ((points > (x0, y0)) & (points < (x1, y1))).all(axis=1)


def in_room(points):
    return within(points, 5, 4, 11, 8)


def on_track(points):
    return within(points, 4, 3, 12, 9) & ~in_room(points)


def offered_point(text):
    return [float(value) for value in re.search(r"inside: \[(.+?), (.+?)\]", text).groups()]


@pytest.mark.parametrize("door", [False, True])
@pytest.mark.parametrize(("level", "mode"), [(205, "trinary"), (205, "scale"), (206, "trinary"), (228, "trinary")])
def test_grey_that_the_thresholds_make_free_is_no_place_to_start(level, mode, door, tmp_path, caplog):
    image = room_in(level)
    if door:
        image[39, 70:80] = WHITE
    settings = saved(tmp_path, image, keys={"mode": mode})
    assert in_room(starts(settings)).all()
    (warning,) = caplog.messages
    assert (read(settings).occupancy.cells[image == level] == 0).all()

    caplog.clear()
    advised = float(re.search(r"Lower free_thresh to ([\d.]+) ", warning)[1])
    mended = read(saved(tmp_path, image, keys={"free_thresh": advised}))
    np.testing.assert_array_equal(mended.occupancy.cells == -1, image == level)
    assert not caplog.text


def test_unexplored_grey_is_found_in_bare_negated_and_noisy_images(tmp_path):
    assert in_room(starts(bare(tmp_path, room_in(225)))).all()
    assert in_room(starts(saved(tmp_path, 255 - room_in(205), keys={"negate": 1}))).all()
    noise = np.random.default_rng(0).integers(-2, 3, (120, 160))
    assert in_room(starts(saved(tmp_path, (room_in(205) + noise).clip(0, 255).astype(np.uint8)))).all()


def painted_floor():
    image = sheet(225)
    image[40:80, 50:110] = WHITE
    return image


def smoothed_lines():
    image = sheet()
    for x in range(10, 150, 20):
        cv2.line(image, (x, 20), (x + 13, 100), 0, 1, cv2.LINE_AA)
    return image


@pytest.mark.parametrize(
    "image", [sheet(225), sheet(205), painted_floor(), smoothed_lines(), box(sheet(), 2, 2, 158, 118, fill=225)]
)
def test_grey_that_is_floor_stays_floor(image, tmp_path, caplog):
    world_map = read(saved(tmp_path, image))
    np.testing.assert_array_equal(world_map.explored.cells, world_map.occupancy.cells)
    assert world_map.free_area > 170
    assert not caplog.text


def test_solid_unknown_and_the_exported_map_take_that_grey_as_unknown(tmp_path):
    image, points = room_in(205), np.array([[1.0, 1.0], [8.0, 6.0]])
    for unknown, grey_is_open in (("free", True), ("solid", False)):
        world_map = read(saved(tmp_path, image, unknown=unknown))
        assert world_map.is_open(points).tolist() == [grey_is_open, True]
        assert not (world_map.occupancy.cells == -1).any()
        is_wall = (image == 0) | ((image == 205) & (not grey_is_open))
        hollow = np.where(binary_erosion(is_wall, np.ones((3, 3)), border_value=1), 205, np.where(is_wall, 0, image))
        exported = cv2.imread(str(export_nav2(world_map, tmp_path / "out.yaml")), cv2.IMREAD_UNCHANGED)
        np.testing.assert_array_equal(exported[::-1], hollow)
    assert sim("export-map", tmp_path / "m.yaml", "--out", tmp_path / "cli.yaml").returncode == 0
    cells = read({"file": str(tmp_path / "cli.yaml")}).occupancy.cells
    np.testing.assert_array_equal(cells == 0, image > 205)


@pytest.mark.parametrize("surroundings", ["white", "black", "cropped"])
def test_the_enclosed_region_at_the_origin_beats_the_margin_and_the_infield(surroundings, tmp_path, caplog):
    image, corner = track(), np.zeros(2)
    if surroundings == "black":
        image = box(box(sheet(0), 42, 32, 118, 88), 50, 40, 110, 80)
    if surroundings == "cropped":
        image, corner = image[28:92, 38:122], np.array([3.8, 2.8])
    origin = (*(corner - (4.5, 3.5)).tolist(), 0)
    assert on_track(starts(saved(tmp_path, image, origin)) + np.array([4.5, 3.5])).all()
    (warning,) = caplog.messages
    assert "holds the origin" in warning

    caplog.clear()
    assert in_room(starts(saved(tmp_path, image, origin, inside=offered_point(warning))) + np.array([4.5, 3.5])).all()
    assert not caplog.text


def test_without_a_telling_origin_the_drawing_decides(tmp_path, caplog):
    assert on_track(starts(bare(tmp_path, track()))).all()
    assert in_room(starts(bare(tmp_path, room_in(WHITE)))).all()
    hollow_walls = box(box(sheet(), 47, 37, 113, 83), 50, 40, 110, 80)
    assert in_room(starts(bare(tmp_path, hollow_walls))).all()
    assert len(caplog.messages) == 3
    outside = starts(bare(tmp_path, hollow_walls, inside=offered_point(caplog.messages[-1])))
    assert not within(outside, 4.7, 3.7, 11.3, 8.3).any()


def test_outlined_obstacles_in_an_arena_are_not_taken_for_a_building(tmp_path):
    obstacles = [(20, 20, 80, 45), (100, 20, 140, 60), (30, 70, 90, 100)]
    image = sheet()
    for obstacle in obstacles:
        box(image, *obstacle)
    points = starts(bare(tmp_path, image))
    assert not any(within(points / PIXEL, *obstacle).any() for obstacle in obstacles)


def two_rooms():
    return box(box(sheet(0), 2, 2, 100, 118), 102, 2, 158, 118)


TWO_POLYGON_ROOMS = {
    "x_margin": [0, 16],
    "y_margin": [0, 12],
    "obstacles": [[[10, 0], [10.2, 0], [10.2, 12], [10, 12]]],
}


@pytest.fixture(params=["image", "polygons"])
def rooms(request, tmp_path):
    return bare(tmp_path, two_rooms()) if request.param == "image" else TWO_POLYGON_ROOMS


def test_a_doubtful_choice_is_said_once_with_a_point_that_chooses_the_other(rooms, caplog):
    simulation, robots = load(top={"map": rooms}, count=20)
    simulation.reset(5)
    assert (robots.pose2d[:, 0] < 10).all()
    (warning,) = caplog.messages
    assert (starts({**rooms, "inside": offered_point(warning)})[:, 0] > 10.2).all()
    assert len(caplog.messages) == 1


def test_no_choice_is_reported_when_nobody_starts_at_random(rooms, caplog):
    load(top={"map": rooms}, count=1, poses=[[13, 6, 0]])
    assert not caplog.text


def test_a_margin_outside_the_largest_region_brings_no_warning(tmp_path, caplog):
    starts(bare(tmp_path, box(sheet(), 15, 15, 145, 105)))
    fence = [[[2, 2], [14, 2]], [[14, 2], [14, 11]], [[14, 11], [2, 11]], [[2, 11], [2, 2]]]
    starts({**TWO_POLYGON_ROOMS, "obstacles": fence})
    assert not caplog.text


@pytest.mark.parametrize(("point", "problem"), [([10.1, 6], "is in a wall of"), ([-3, 6], "is beyond the edge of")])
def test_inside_must_be_on_the_floor(rooms, point, problem, tmp_path):
    path = write_yaml(tmp_path / "s.yaml", scenario(top={"map": {**rooms, "inside": point}}))
    with pytest.raises(InputError, match=rf"s\.yaml:\d+: map\.inside: \({point[0]}, 6\) {problem} .* such as \["):
        Simulation.load(path)


def test_inside_on_grey_makes_it_floor_only_if_it_is_free(tmp_path, caplog):
    assert not in_room(starts(bare(tmp_path, room_in(225), inside=[1, 1]))).any()
    assert not caplog.text
    for settings in ({"unknown": "solid"}, {"keys": {"free_thresh": 0.196}}):
        with pytest.raises(InputError, match="not known to be free"):
            read(saved(tmp_path, room_in(205), inside=[1, 1], **settings))


def test_later_robots_the_default_count_and_snapshots_follow_the_region(tmp_path):
    image = box(box(sheet(0), 2, 2, 100, 118), 110, 10, 140, 40)
    path = saved(tmp_path, image)["file"]
    Simulation.load(path, overrides={"map.inside": [12, 2]}).save(tmp_path / "s.snapshot")
    simulation = Simulation.restore(tmp_path / "s.snapshot")
    assert len(simulation.groups["robot"].pose2d) in (3, 4)
    simulation.reset(9)
    simulation.spawn("robot")
    assert within(simulation.groups["robot"].pose2d[:, :2], 11, 1, 14, 4).all()
    with pytest.raises(InputError, match=r"no room for 900 .* the start region of .* \(9 m2\).*inside"):
        Simulation.load(path, overrides={"map.inside": [12, 2], "groups.robot.count": 900})


def test_training_goals_follow_the_region(rooms):
    pytest.importorskip("gymnasium")
    from sim_node.rl import SimEnv

    world = scenario(top={"map": {**rooms, "inside": [11, 6]}}, count=1, sensors={"scan": LIDAR})
    env = SimEnv(world, goal={"type": "point"})
    assert all(env.reset(seed=seed)[1]["goal"][0] > 10.2 for seed in range(20))


def test_check_names_the_region_and_render_shades_it(tmp_path):
    path = saved(tmp_path, two_rooms())["file"]
    checked = sim("check", path)
    assert "start region: the largest region, 114 m2" in checked.stdout
    assert checked.stderr.count("separate regions") == 1
    other = f"map.inside={offered_point(checked.stdout)}"
    for options, shaded in (((), [True, False]), (("--set", other), [False, True])):
        assert sim("render", path, "--out", tmp_path / "p.png", "--size", 400, "--no-scans", *options).returncode == 0
        red = cv2.imread(str(tmp_path / "p.png"))[40:-40, :, 2]
        assert [np.median(side) < 220 for side in (red[:, 30:220], red[:, 280:370])] == shaded


def light_walls():
    return 255 - box(sheet(), 2, 2, 158, 118)


@pytest.mark.parametrize("kind", [bare, saved])
def test_light_walls_bring_a_warning_and_negate_mends_them(kind, tmp_path, caplog):
    read(kind(tmp_path, light_walls()))
    (warning,) = caplog.messages
    assert "mostly wall" in warning
    assert "negate: true" in warning
    assert read(kind(tmp_path, light_walls(), negate=True)).free_area == pytest.approx(15.6 * 11.6)
    read(kind(tmp_path, light_walls(), negate=False))
    assert len(caplog.messages) == 1


def test_negate_replaces_the_files_own_and_turns_not_white_into_not_black(tmp_path, caplog):
    image = box(sheet(), 2, 2, 158, 118)
    read(saved(tmp_path, image, keys={"negate": 1}))
    assert "set `map: {negate: false}`" in caplog.text
    assert read(saved(tmp_path, image, keys={"negate": 1}, negate=False)).free_area == pytest.approx(15.6 * 11.6)
    cells = read(bare(tmp_path, np.array([[0, 1, 255]], np.uint8), walls="not_white", negate=True)).explored.cells
    assert cells.tolist() == [[0, 100, 100]]


def test_a_wide_floor_on_black_is_not_called_mostly_wall(tmp_path, caplog):
    assert in_room(starts(bare(tmp_path, room_in(0)))).all()
    assert not caplog.text


def test_negate_is_refused_where_it_would_do_nothing(tmp_path):
    for settings in (TWO_POLYGON_ROOMS, saved(tmp_path, room_in(0), keys={"mode": "raw"})):
        with pytest.raises(InputError, match=r"map\.negate: .* Remove it"):
            read({**settings, "negate": True})


@pytest.mark.parametrize("nan", ["nan", "-nan", ".nan", "NaN", "-nan(ind)"])
def test_a_yaw_that_is_nan_is_zero_but_a_position_is_refused(nan, tmp_path, caplog):
    settings = saved(tmp_path, room_in(0))
    (tmp_path / "m.yaml").write_text(f"image: m.png\nresolution: 0.1\norigin: [1.0, 2.0, {nan}]\n")
    assert read(settings).occupancy.origin == (1, 2, 0)
    assert re.search(r"m\.yaml:3: origin: the yaw is .* Write 0", caplog.text)
    (tmp_path / "m.yaml").write_text(f"image: m.png\nresolution: 0.1\norigin: [{nan}, 2.0, 0]\n")
    with pytest.raises(InputError, match=r"origin\[0\]"):
        read(settings)


@pytest.mark.parametrize("written", ["maps/m.png", "../old/m.png", "old\\m.png", "package://robot/maps/m.png"])
def test_a_stale_image_path_falls_back_to_the_file_beside_the_map(written, tmp_path, caplog):
    assert read(saved(tmp_path, room_in(0), keys={"image": written})).free_area == pytest.approx(24)
    assert f"using {tmp_path / 'm.png'} instead" in caplog.text
    with pytest.raises(InputError, match=r"image: .*other\.png"):
        read(saved(tmp_path, room_in(0), keys={"image": written.replace("m.png", "other.png")}))


@pytest.mark.parametrize("seed", range(40))
def test_starts_fill_the_room_at_the_origin_whatever_surrounds_it(seed, tmp_path):
    rng = np.random.default_rng(seed)
    image = sheet(rng.choice([0, 128, 205, 206, 220, 235, WHITE]), *rng.integers(100, 200, 2))
    low = rng.integers(5, 40, 2)
    high = low + rng.integers(20, 50, 2)
    box(image, *low, *high)
    image[rng.integers(len(image), size=10), rng.integers(image.shape[1], size=10)] = 0
    start = rng.integers(low, high)
    image[start[1], start[0]] = WHITE
    yaw = rng.uniform(-3, 3)
    turn = np.array([[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]])
    corner = -turn @ (start + 0.5) * PIXEL
    negate = bool(rng.integers(2))
    settings = saved(tmp_path, 255 - image if negate else image, [*corner.tolist(), yaw], {"negate": negate})
    world_map = read({**settings, "unknown": str(rng.choice(["free", "solid"]))})

    pixels = (world_map.sample(rng, 3000, 0.0) - corner) @ turn / PIXEL
    assert within(pixels, *low, *high).all()
    np.testing.assert_allclose([pixels.min(axis=0), pixels.max(axis=0)], [low, high], atol=1)
    assert world_map.free_area == pytest.approx((image[low[1] : high[1], low[0] : high[0]] == WHITE).sum() * PIXEL**2)
    for region in filter(None, (world_map.start_region.region, world_map.start_region.runner_up)):
        point = offered_point(f"inside: {region.point_text()}")
        assert read({**settings, "inside": point}).free_area == region.area


@pytest.mark.parametrize("name", ["f1tenth_gym_ros/Spielberg_map", "f1tenth_gym_ros/levine", "rmul/RMUL"])
def test_real_saved_maps_start_on_the_white_floor_that_joins_the_origin(name, samples):
    path = samples / "nav2" / f"{name}.yaml"
    grid = read({"file": str(path)}).occupancy
    (image,) = (each for each in path.parent.glob(f"{path.stem}.*") if each != path)
    labels = cv2.connectedComponents((cv2.imread(str(image), 0)[::-1] > 216).astype(np.uint8), connectivity=4)[1]
    for points in (starts({"file": str(path)}, 100), Simulation.load(path).groups["robot"].pose2d[:, :2]):
        column, row = grid.to_cells(np.vstack([[0, 0], points])).astype(int).T
        assert labels[row[0], column[0]]
        assert (labels[row, column] == labels[row[0], column[0]]).all()


def test_stage_images_start_indoors(samples):
    for name, is_outdoors in (
        ("stage_ros/willow-full.pgm", lambda image: image == 206),
        ("stage/bitmaps/hospital.png", lambda image: cv2.floodFill(image, None, (0, 0), 7)[1] == 7),
    ):
        path = samples / "worlds" / name
        column, row = (starts({"file": str(path)}, 200) / 0.05).astype(int).T
        outdoors = is_outdoors(cv2.imread(str(path), 0)[::-1].copy())
        assert outdoors.mean() > 0.4
        assert not outdoors[row, column].any()


def building(doors):
    """The room, with doors of these many pixels in its walls."""
    image = room_in(WHITE)
    for wall, width in zip((np.s_[39, 70:], np.s_[80, 60:], np.s_[50:, 49]), doors):
        image[wall][:width] = WHITE
    return image


@pytest.mark.parametrize("doors", [[1], [9], [18], [9, 9]])
def test_robots_start_inside_a_building_whose_doors_are_open(doors, tmp_path):
    assert within(starts(bare(tmp_path, building(doors))), 4.9, 3.9, 11, 8.1).all()
    assert within(starts(bare(tmp_path, building(doors), inside=[8, 6])), 4.9, 3.9, 11, 8.1).all()
    assert not in_room(starts(bare(tmp_path, building(doors), inside=[1, 1]))).all()


def test_walls_that_are_mostly_gaps_make_no_building(tmp_path):
    assert not in_room(starts(bare(tmp_path, building([20, 20, 20])))).all()


@pytest.mark.parametrize("gap", [0.03, 1.0])
@pytest.mark.parametrize("is_imported", [False, True])
def test_a_drawn_or_imported_building_with_a_crack_or_a_door_holds_the_starts(gap, is_imported, tmp_path):
    walls = [(5, -5 + gap, 5.1, 5.1), (-5.1, -5.1, -5, 5.1), (-5.1, 5, 5.1, 5.1), (-5.1, -5.1, 5.1, -5)]
    drawn = [[[x0, y0], [x1, y0], [x1, y1], [x0, y1]] for x0, y0, x1, y1 in walls]
    world = {"x_margin": [-6.5, 6.5], "y_margin": [-6.5, 6.5], "obstacles": drawn}
    if is_imported:
        links = "".join(
            f"<link name='l{k}'><pose>{(x0 + x1) / 2} {(y0 + y1) / 2} 1 0 0 0</pose><collision name='c'><geometry><box>"
            f"<size>{x1 - x0} {y1 - y0} 2</size></box></geometry></collision></link>"
            for k, (x0, y0, x1, y1) in enumerate(walls)
        )
        model = f"<model name='house'><static>true</static>{links}</model>"
        (tmp_path / "w.sdf").write_text(f"<sdf version='1.7'><world name='w'>{model}</world></sdf>")
        world = str(tmp_path / "w.sdf")
    points = starts(world, 200)
    assert within(points, -5, -5, 5.1, 5).all()
    assert (np.ptp(points, axis=0) > 9).all()


@pytest.mark.parametrize(
    "name",
    [
        *("nav2/f1tenth_simulator/columbia.yaml", "nav2/mini_pupper/map.yaml", "nav2/mir_robot/maze.yaml"),
        *("nav2/navigation2/depot.yaml", "nav2/navigation2/tb3_sandbox.yaml", "worlds/stage/bitmaps/cave.png"),
        *("robot_sf/uni_campus_big.json", "roborobo/roborobo3/data/env_circle1000_environment.bmp"),
    ],
)
def test_other_peoples_plain_maps_bring_no_warning_and_no_building(name, samples, caplog):
    assert Simulation.load(samples / name).scenario.map.start_region.reason == "the largest region"
    assert not any(words in caplog.text for words in ("separate regions", "unexplored", "mostly wall"))
