import math

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim_node import InputError, Recorder, Recording, Simulation
from sim_node.maps.base import RIM
from support import solids
from support.reference import placed
from support.worlds import load

WEDGE = [[0.4, 0], [-0.2, 0.3], [-0.15, -0.25]]
CAMERA = {"type": "camera", "resolution": [64, 48], "height": 0.3}


def box(x0, y0, x1, y1):
    return [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]


def random_world(rng, sensor):
    """A simulation, and for each robot the solids around it."""
    walls = [box(x, y, x + 0.7, y + 0.2) for x, y in rng.uniform(0.5, 5, (5, 2)).tolist()]
    wall_height, static = rng.uniform(0.5, 2), {"static": True}
    objects = {
        name: {"count": 4, "body": {**shape, **static, "bottom": rng.choice([0, rng.uniform(0.2, 1)])}}
        for name, shape in {
            "wedge": {"polygon": WEDGE, "height": rng.uniform(0.1, 1)},
            "drum": {"radius": 0.25, "height": rng.uniform(0.1, 1)},
            "ball": {"radius": 0.2, "look": "ball"},
        }.items()
    }
    # The robots are as tall as their sensors are high, so that no sensor is inside anything.
    robot = {"count": 3, "body": {"radius": 0.1, "height": sensor["height"] + 0.01}, "sensors": {"eye": sensor}}
    world_map = {"x_margin": [0, 6], "y_margin": [0, 6], "obstacles": walls, "wall_height": wall_height}
    simulation = Simulation.load(
        {"map": world_map, "groups": {"robot": robot}, "objects": objects}, int(rng.integers(99))
    )
    low, high = -RIM, 6 + RIM
    walls += [box(low, low, 0, high), box(6, low, high, high), box(low, low, high, 0), box(low, 6, high, high)]
    everything = [(-1, solids.prism(corners, 0, wall_height)) for corners in walls]
    for number, group in enumerate(simulation.view.model.groups.values()):
        body, (bottom, top) = group.body, simulation.view.model.spans[number]
        for member, pose in enumerate(simulation.view.bodies.pose[group.rows]):
            solid = solids.cylinder(pose[:2], body.radius, bottom, top)
            solid = solids.prism(placed(WEDGE, pose), bottom, top) if len(body.polygon) else solid
            solid = solids.ball([*pose[:2], bottom + 0.2], 0.2) if body.look == "ball" else solid
            everything.append((number * 1_000_000 + member, solid))
    return simulation, everything


def expected(simulation, everything, sensor, rays):
    for member, pose in enumerate(simulation.groups["robot"].pose2d):
        angles = math.pi * sensor["upside_down"], sensor.get("pitch", 0), pose[2] + sensor["mount"][2]
        origin = np.array([*placed([sensor["mount"][:2]], pose)[0], sensor["height"]])
        turned = rays @ Rotation.from_euler("xyz", angles).as_matrix().T
        distance, ids = solids.cast(origin, turned, [each for each in everything if each[0] != member])
        yield (
            np.where(distance <= sensor["range_max"], distance, np.inf),
            np.where(distance <= sensor["range_max"], ids, -3),
        )


def random_mount(rng, seed):
    mount = {"mount": [*rng.uniform(-0.05, 0.05, 2), rng.uniform(-3, 3)], "upside_down": seed % 5 == 4}
    return {**mount, "height": rng.uniform(0.05, [0.5, 2.5][seed % 2]), "range_max": rng.uniform(3, 9)}


@pytest.mark.parametrize("seed", range(20))
def test_depth_and_ids_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    (width, height), fov = rng.integers(20, 70, 2).tolist(), rng.uniform(0.5, 2.6)
    sensor = {"type": "depth_camera", "resolution": [width, height], "fov": fov, "ids": True, **random_mount(rng, seed)}
    sensor["pitch"] = rng.uniform(-0.6, 1.57) if seed % 3 else 0
    simulation, everything = random_world(rng, sensor)
    down, right = (
        (np.indices((height, width)) + 0.5 - np.reshape([height, width], (2, 1, 1)) / 2) * 2 * math.tan(fov / 2) / width
    )
    rays, robots = np.stack([1 + 0 * down, -right, -down], axis=-1), simulation.groups["robot"]
    # Often enough for the walls to come from visible sets in the end.
    for _ in range(10):
        for (depth, ids), ours, our_ids in zip(
            expected(simulation, everything, sensor, rays), robots.read("eye"), robots.read("eye_ids"), strict=True
        ):
            np.testing.assert_allclose(ours, depth, rtol=1e-6)
            assert np.array_equal(our_ids, ids)
        simulation.step()


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("rings", [7, None])
def test_a_3d_lidar_and_one_that_sees_only_its_plane_equal_brute_force(seed, rings):
    rng, fov = np.random.default_rng(seed), [math.tau, 4.0, 1.0][seed % 3]
    kind = (
        {"type": "lidar3d", "rings": rings, "lowest": -0.9, "highest": 0.4}
        if rings
        else {"type": "lidar", "in_plane": True}
    )
    sensor = {**kind, "beams": 91, "fov": fov, "start_angle": 2.5, **random_mount(rng, seed)}
    simulation, everything = random_world(rng, sensor)
    around, up = np.meshgrid(2.5 + np.linspace(0, fov, 91, fov < 6), np.linspace(-0.9, 0.4, rings) if rings else [0])
    rays = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1)
    for (ranges, _), ours in zip(
        expected(simulation, everything, sensor, rays), simulation.groups["robot"].read("eye"), strict=True
    ):
        np.testing.assert_allclose(ours, ranges.squeeze(), rtol=1e-6)


def test_a_cone_narrows_to_its_top():
    cone = {"cone": {"poses": [[2, 0, 0]], "body": {"radius": 0.4, "height": 1, "look": "cone"}}}
    sensors = {f"at{k}": {"type": "lidar", "beams": 1, "in_plane": True, "height": k / 4} for k in (1, 3, 5)}
    _, robot = load(poses=[[0, 0, 0]], sensors=sensors, top={"objects": cone})
    assert [robot.read(name).item() for name in sensors] == pytest.approx([1.7, 1.9, 8])


@pytest.mark.parametrize("on_a_body", [False, True])
def test_opencv_finds_a_tag_and_its_pose_within_two_centimetres(tmp_path, on_a_body):
    tags = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    cv2.imwrite(str(tmp_path / "tag.png"), np.pad(cv2.aruco.generateImageMarker(tags, 7, 6), 1, constant_values=255))
    picture, room = (
        {"image": str(tmp_path / "tag.png"), "z": 0.4, "width": 0.32},
        {"x_margin": [0, 3], "y_margin": [0, 3]},
    )
    crate = {"box": [0.2, 0.5], "height": 0.7, "static": True, "pictures": [{**picture, "pose": [0.1, 0, 0]}]}
    top = {"map": {**room, "pictures": [] if on_a_body else [{**picture, "pose": [3, 1.5, math.pi]}]}}
    top["objects"] = {"crate": {"poses": [[2.6, 1.5, math.pi]], "body": crate}} if on_a_body else {}
    start, focal = [2 - 0.5 * on_a_body, 1.3, 0.3], 320 / math.tan(0.6)
    _, robot = load(poses=[start], sensors={"camera": {**CAMERA, "resolution": [640, 480], "pitch": -0.1}}, top=top)

    corners, ids, _ = cv2.aruco.ArucoDetector(tags).detectMarkers(robot.read("camera")[0])
    square, matrix = (
        0.12 * np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]),
        [[focal, 0, 319.5], [0, focal, 239.5], [0, 0, 1]],
    )
    right, down, ahead = cv2.solvePnP(square, corners[0], np.array(matrix), None, flags=cv2.SOLVEPNP_IPPE_SQUARE)[
        2
    ].ravel()
    found = Rotation.from_euler("xyz", [0, -0.1, 0.3]).apply([ahead, -right, -down])
    assert ids.ravel().tolist() == [7] and math.dist(found, [1, 0.2, 0.1]) < 0.02


def test_an_image_shows_leds_zones_the_floors_image_and_the_walls_colour(tmp_path):
    cv2.imwrite(str(tmp_path / "floor.png"), np.array([[[255] * 3], [[200, 0, 0]]], np.uint8))
    top = {
        "map": {"x_margin": [0, 4], "y_margin": [-2, 2], "wall_color": "#ffff00"},
        "floor": {"background": str(tmp_path / "floor.png")},
    }
    top["zones"] = {"dock": {"box": [1, 0.1, 3, 2], "color": "#00aa00"}}
    led, body = {"led": {"type": "led"}}, {"height": 0.5}
    simulation, robots = load(
        poses=[[0.5, 0, 0], [2.5, 0, 0]], body=body, sensors={"camera": CAMERA}, actuators=led, top=top
    )
    robots.set("led", [1, 0, 0])
    simulation.step()
    image = robots.read("camera")[0]
    assert (image.dtype, image.shape, robots.read("camera.red").shape) == (np.uint8, (48, 64, 3), (2, 48, 64))
    assert (image[36, 10].tolist(), image[36, 54].tolist()) == ([0, 170, 0], [0, 0, 200])
    assert (image[24, 32] > 0).tolist() == [True, False, False] and (image[15, 10] > 0).tolist() == [True, True, False]


def moving(**top):
    depth = {"type": "depth_camera", "noise": 0.02, "rate": 5, "range_min": 1}
    simulation, robots = load(
        count=2, sensors={"camera": {**CAMERA, "resolution": [320, 240], "rate": 5}, "depth": depth}, top=top
    )
    robots.command([0.3, 0.5])
    return simulation, robots


@pytest.mark.parametrize("faults", [[], [{"type": "sensor_latency", "sensor": "depth", "delay": 0.2}]])
def test_reading_late_or_after_a_restore_gives_the_image_that_was_due(tmp_path, faults):
    (early, early_robots), (late, late_robots) = moving(faults=faults), moving(faults=faults)
    early.step(20), late.step(27)
    late.save(tmp_path / "s.snapshot")
    restored = Simulation.restore(tmp_path / "s.snapshot").groups["robot"]
    for name in ("camera", "depth"):
        assert np.array_equal(early_robots.read(name), late_robots.read(name))
        assert np.array_equal(early_robots.read(name), restored.read(name))
    early.step(7)
    assert early.digest() == late.digest() and (early_robots.read("depth") == -np.inf).any()
    assert faults or sum(array.nbytes for array in late.snapshot().arrays.values()) < 3000


def test_images_are_recorded_only_if_they_are_named(tmp_path):
    simulation, robots = moving()
    with Recorder(simulation, tmp_path / "all"), Recorder(simulation, tmp_path / "named", sensors=["camera"]):
        simulation.step(10)
    assert np.array_equal(Recording(tmp_path / "named").groups["robot"].read("camera")[1][-1], robots.read("camera"))
    with pytest.raises(InputError, match="camera"):
        Recording(tmp_path / "all").groups["robot"].read("camera")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fov": 60}, "For 60 degrees write 1.0472"),
        ({"height": -0.1}, "on or under the floor"),
        ({"resolution": [0, 9]}, "resolution"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        load(sensors={"camera": {**CAMERA, **settings}})


@pytest.mark.parametrize("seed", range(8))
def test_among_thousands_of_walls_each_column_meets_the_one_that_a_planar_lidar_does(seed):
    rng = np.random.default_rng(seed)
    shared = {"height": 0.3, "range_max": 15.0, "mount": [0, 0, rng.uniform(-3, 3)], "upside_down": seed % 2 == 1}
    fov, width = rng.uniform(0.5, 2.8), int(rng.integers(20, 200))
    fan = {"beams": width, "fov": [math.tau, 5.0][seed // 4], "start_angle": rng.uniform(-3, 3)}
    angles = np.arctan(((width - 1) / 2 - np.arange(width)) * 2 * math.tan(fov / 2) / width)
    bearings = (shared["mount"][2] + angles * (-1) ** seed).tolist()
    sensors = {
        "depth": {"type": "depth_camera", "resolution": [width, 1], "fov": fov, **shared},
        "ring": {"type": "range", "bearings": bearings, "range_max": 100.0},
        "plane": {"type": "lidar", "in_plane": True, **fan, **shared},
        "flat": {"type": "lidar", **fan, **shared},
    }
    walls = [box(x, y, x + 0.2, y + 0.1) for x, y in rng.uniform(0.5, 29, (600, 2)).tolist()]
    world_map = {"x_margin": [0, 30], "y_margin": [0, 30], "obstacles": walls}
    robot = {"count": 10, "body": {"radius": 0.1, "height": 0.4}, "sensors": sensors}
    robots = Simulation.load({"map": world_map, "groups": {"robot": robot}}, seed).groups["robot"]
    ahead = robots.read("ring") * np.cos(angles)
    np.testing.assert_allclose(robots.read("depth")[:, 0], np.where(ahead <= 15, ahead, np.inf), rtol=1e-6)
    np.testing.assert_allclose(robots.read("plane"), robots.read("flat"), rtol=1e-6)
