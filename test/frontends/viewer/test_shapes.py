"""What the viewer works out before it draws."""

import io
import json
import logging
import math

import numpy as np
import pytest
import shapely
import trimesh

from sim_node import Simulation
from sim_node.core import resources
from sim_node.frontends.viewer.frame import FrameBuilder
from sim_node.frontends.viewer.html import chosen_frames
from sim_node.frontends.viewer.input.driving import full_twist
from sim_node.frontends.viewer.input.picking import picked
from sim_node.frontends.viewer.panel import tables
from sim_node.frontends.viewer.panel.plots import MAX_POINTS, History
from sim_node.frontends.viewer.scene.models import Models
from sim_node.maps.prisms import filling, with_rim
from support.worlds import LIDAR, load


def frames_of(simulation, steps, selected="robot_0", frame_builder=None):
    frame_builder = frame_builder or FrameBuilder()
    frame_builder.selected = selected
    for _ in range(steps):
        simulation.step()
        frame_builder.note(simulation.view)
    return frame_builder.frame(simulation.view)


@pytest.mark.parametrize("name", resources.maps())
def test_the_walls_cover_all_but_the_free_space(name):
    segments = Simulation.load({"version": 1, "map": name, "groups": {}}).engine.world.map.walls.segments
    closed = with_rim(segments, 0.5)
    ax, ay, bx, by = closed.T
    # Walls lie on the segments' right, so by the shoelace formula their area is negative.
    area = -np.sum(ax * by - ay * bx) / 2
    pieces = shapely.polygons(filling(closed))
    assert shapely.area(pieces).sum() == pytest.approx(area)
    assert shapely.union_all(shapely.make_valid(pieces)).area == pytest.approx(area)


def test_the_rays_of_a_slow_lidar_on_a_turning_robot_end_on_the_walls():
    simulation, robots = load(poses=[[2, 2, 0.3]], sensors={"scan": {**LIDAR, "rate": 2, "mount": [0.1, 0.05, 1.0]}})
    robots.command([0.5, 1.0])
    (rays,) = frames_of(simulation, 40).selected.rays
    ends = shapely.points(rays.segments[:, 1, :2])
    assert rays.hit.sum() == 360 and shapely.distance(ends, shapely.box(-2, -1, 8, 5).boundary).max() < 1e-4


def test_the_line_to_a_goal_is_the_planned_path_and_never_crosses_a_rack():
    simulation, lengths = Simulation.load("warehouse_fleet"), []
    walls = shapely.multilinestrings(simulation.view.map.walls.segments.reshape(-1, 2, 2))
    robots = simulation.groups["robot"]
    for name in robots.names:
        frame = frames_of(simulation, 10, name)
        (goal,), (route,) = frame.selected.goals, frame.selected.routes
        assert goal == pytest.approx(robots.read("goal")[frame.selected.row, :2])
        assert not shapely.LineString([frame.position[frame.selected.row, :2], *route]).intersects(walls)
        lengths.append(len(route))
    assert max(lengths) > 2
    # The path to the goal before is not shown with a new one.
    robots.set_goal(robots.pose2d[0, :2], name)
    assert not frames_of(simulation, 0, name).selected.routes


def test_a_trail_follows_its_robot_and_leaves_out_a_teleport():
    simulation, robots = load(poses=[[0, 0, 0]])
    frame_builder = FrameBuilder()
    robots.command([0.5, 0])
    frames_of(simulation, 100, frame_builder=frame_builder)
    simulation.teleport("robot_0", [0, 4, 0])
    frame = frames_of(simulation, 100, frame_builder=frame_builder)
    segments, _, _ = frame.trail.segments(frame.position, frame.model.shapes.radius)
    assert np.abs(np.diff(segments[:, :, 1])).max() < 1e-6
    assert np.abs(np.diff(segments[:, :, 0])).sum() == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize(("x", "name"), [(0.05, "robot_0"), (0.5, "robot_1"), (2, "")])
def test_a_click_picks_the_nearest_body_or_nothing(x, name):
    frame = frames_of(load(poses=[[0, 0, 0], [0.4, 0, 0]])[0], 0)
    assert picked(frame, np.array([x, 0, 20]), np.array([0, 0, -1.0])) == name


@pytest.mark.parametrize(
    ("target", "direction", "name"),
    [
        ((0.2, 0.42, 0.1), (0, 0, -1), "robot_0"),  # nearer to the beam's middle, by its length, than to the robot's
        ((-1.8, 0, 0.5), (0, 0, -1), "beam_0"),
        ((-1, 0.8, 0), (0, 0, -1), ""),
        ((0.2, 0.3, 0.05), (0, 1, -0.2), "beam_0"),  # the robot is behind it
        ((0.2, 0.3, 0.05), (0, -1, 0), "robot_0"),
    ],
)
def test_a_click_goes_by_outlines_and_takes_what_is_in_front(target, direction, name):
    beam = {"poses": [[0, 0, math.pi / 2]], "body": {"box": [0.1, 4], "height": 0.5}}
    frame = frames_of(load(poses=[[0.2, 0.3, 0]], top={"objects": {"beam": beam}})[0], 0)
    assert picked(frame, np.subtract(target, 10 * np.array(direction)), np.array(direction, float)) == name


@pytest.mark.parametrize(
    ("drive", "twist"),
    [
        ({"type": "differential", "max_speed": 0.4, "max_turn_rate": 3}, [0.4, 0, 3, 0]),
        ({"type": "omnidirectional", "max_speed": 2, "max_turn_rate": 1}, [2, 2, 1, 0]),
    ],
)
def test_the_sliders_span_what_a_drive_can_do(drive, twist):
    chosen = load(drive=drive)[0].scenario.plans["robot"].drive
    assert full_twist(chosen.cls, chosen.params) == pytest.approx(twist, rel=0.02)


def test_a_history_stays_small_and_spans_the_run():
    history = History()
    for step in range(5000):
        history.add(step / 10, {"double": step / 5})
    columns = history.columns()
    assert MAX_POINTS / 2 <= len(columns["time"]) <= MAX_POINTS
    assert columns["time"][[0, -1]].tolist() == [0, 499.9] and np.diff(columns["time"]).max() < 5
    assert columns["double"] == pytest.approx(2 * columns["time"])


def test_a_long_animation_keeps_its_ends_and_loses_frames():
    chosen = chosen_frames(np.arange(10_001) * 0.02, 100)
    assert 90 < len(chosen) <= 100 and chosen[[0, -1]].tolist() == [0, 10_000]


def test_names_in_tables_stay_text():
    assert "<b>" not in tables.table([("<b>", "<b>")]) + tables.note("<b>")


def glbs_of(path):
    scenario = load(body={"radius": 0.2, "model": {"file": str(path), "scale": 0.1}})[0].scenario
    return Models().glbs(scenario, scenario.model().groups["robot"])


def write_gltf(folder):
    for name, content in trimesh.exchange.gltf.export_gltf(trimesh.Scene(trimesh.creation.box((1, 2, 3)))).items():
        (folder / name).write_bytes(content)
    return folder / "model.gltf"


@pytest.mark.parametrize("suffix", ["gltf", "glb", "obj", "stl"])
def test_a_model_is_scaled_and_needs_no_other_file(tmp_path, suffix):
    path = tmp_path / f"model.{suffix}"
    write_gltf(tmp_path) if suffix == "gltf" else trimesh.creation.box((1, 2, 3)).export(path)
    (glb,) = glbs_of(path)
    assert trimesh.load(io.BytesIO(glb), "glb").extents == pytest.approx([0.1, 0.2, 0.3])


@pytest.mark.parametrize(
    "name",
    [
        "robots/nav2_waffle/nav2_minimal_tb3_sim/urdf/turtlebot3_waffle.urdf",
        # These lack visual meshes. The MiR's collision shape is a mesh, and the Burger is SDF.
        "robots/limo/limo_description/urdf/limo_four_diff.xacro",
        "robots/mir/mir_description/urdf/mir.urdf.xacro",
        "worlds/turtlebot3/models/turtlebot3_burger/model.sdf",
    ],
)
def test_a_real_robot_is_one_mesh_that_fills_its_body(samples, name):
    view = load(profile=str(samples / name))[0].view
    group = view.model.groups["robot"]
    (glb,) = Models().glbs(view.scenario, group)
    (mesh,) = trimesh.load(io.BytesIO(glb), "glb").geometry.values()
    outline, (low, high) = group.body.outline(), mesh.bounds
    assert (high - low)[:2] == pytest.approx(np.ptp(outline, axis=0), rel=0.2)
    assert high[2] >= 0.9 * group.body.height
    assert shapely.intersects_xy(shapely.polygons(mesh.triangles[..., :2]), *outline.mean(axis=0)).any()


def test_a_damaged_model_gives_one_warning_and_the_plain_body(tmp_path, caplog):
    (tmp_path / "model.glb").write_bytes(b"glTF but no more")
    with caplog.at_level(logging.WARNING, "sim"):
        assert glbs_of(tmp_path / "model.glb") == []
    (message,) = caplog.messages
    assert "model.glb" in message and "plain body" in message


def test_a_model_cannot_take_in_other_files(tmp_path, caplog):
    path = write_gltf(tmp_path)
    model = json.loads(path.read_text())
    (tmp_path / model["buffers"][0]["uri"]).rename(tmp_path / "notes.txt")
    model["buffers"][0]["uri"] = "notes.txt"
    path.write_text(json.dumps(model))
    with caplog.at_level(logging.WARNING, "sim"):
        assert glbs_of(path) == []
    assert "may refer only to" in caplog.text
