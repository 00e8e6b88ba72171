import json

import cv2
import numpy as np
import pytest

from sim_node import InputError, Simulation
from support.reference import deepest_overlaps
from support.worlds import sim

DECLARED = {
    "roborobo3-dev/config/template_HITEE": (150, 100),
    "roborobo3/config/foragingregions": (200, 0),
    "roborobo3/config/template_boids": (800, 0),
    "roborobo3/config/template_medea": (200, 2),
    "roborobo3/config/template_randomwalk": (250, 0),
    "roborobo3/config/template_wander_bigrobots": (25, 40),
    "roborobo4/config/landmarks": (50, 4),
    "roborobo4/config/medea": (100, 1),
}
MAIN = """\
! a comment
import (config/robot.properties)
gEnvironmentImageFilename = data/world.png   # white is free
gInitialNumberOfRobots : 3.0
ConfigurationLoaderObjectName = TemplateWander\\
    ConfigurationLoader
gVerbose=true
robot[2].x = 20
robot[2].y = 10
robot[2].orientation = 90
gNbOfPhysicalObjects = 2
physicalObject[1].type = 4
physicalObject[1].x = 50
physicalObject[1].y = 50
physicalObject[7].type = 9
gMovableObjects = TRUE
"""


@pytest.mark.parametrize("name", DECLARED)
def test_every_sample_runs_with_what_it_declares_and_nothing_in_a_wall(name, samples):
    simulation = Simulation.load(samples / "roborobo" / f"{name}.properties")
    simulation.step(1000)
    assert (sum(map(len, simulation.groups.values())), sum(map(len, simulation.objects.values()))) == DECLARED[name]
    robots = simulation.groups["robot"]
    assert simulation.engine.world.map.is_open(robots.pose2d[:, :2]).all()
    assert simulation.metrics()["mean_speed"] > 0.01
    for thing in [name for group in simulation.objects.values() for name in group.names]:
        simulation.delete(thing)
    assert deepest_overlaps(simulation) == (0, 0)


def test_the_big_robots_rays_are_where_their_image_puts_them(samples):
    simulation = Simulation.load(samples / "roborobo/roborobo3/config/template_wander_bigrobots.properties")
    plan = simulation.scenario.plans["robot"]
    layout = plan.sensors["rays"].params.layout
    np.testing.assert_allclose(-np.degrees(layout[:, 2]) % 360, [270, 315, 0, 0, 45, 90, 180, 180], atol=1e-9)
    np.testing.assert_allclose(layout[0, :2], [0.06, 0.15])
    assert plan.body.radius == pytest.approx(0.16, abs=0.006)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "data").mkdir()
    world, specs = np.full((80, 120, 3), 255, np.uint8), np.full((5, 5, 3), 255, np.uint8)
    world[:, 100:] = 254
    specs[0, 2], specs[2, 4] = (0, 0, 0), (0, 90, 1)
    for name, image in (("world", world), ("mask", 0 * specs), ("specs", specs)):
        cv2.imwrite(str(tmp_path / "data" / f"{name}.png"), image)
    images = "gRobotMaskImageFilename=data/mask.png\ngRobotSpecsImageFilename data\\specs.png\n"
    (tmp_path / "config/robot.properties").write_text(images)
    (tmp_path / "config/main.properties").write_text(MAIN, encoding="utf-16")
    return tmp_path / "config/main.properties"


def test_syntax_units_and_axes(project, caplog):
    simulation = Simulation.load(project)
    robots, scenario = simulation.groups["robot"], simulation.scenario
    np.testing.assert_allclose(robots.pose2d[robots.names.index("robot_2")], [0.205, 0.695, -np.pi / 2])
    assert scenario.map.bounds == pytest.approx((0, 0, 1.0, 0.8))
    assert (simulation.dt, scenario.settings.physics, scenario.plans["robot"].body.radius) == (0.1, "dynamic", 0.025)
    assert simulation.objects["movable"].names == ("object_1",)
    assert caplog.text.count("gVerbose") == 1
    assert "no project" not in caplog.text


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("gRobotMaskImageFilename = x", r"main.properties:17: .* already set at .*robot.properties:1"),
        ("gSensorRange = 1,5", r"main.properties:17: gSensorRange: .*decimal comma"),
        ("gEnergyLevel = maybe", r"main.properties:17: .*true or false"),
        ("gFootprintImageFilename = data/wrld.png", r"main.properties:17: .*Did you mean 'world.png'"),
        ("import(config/main.properties)", "go round in a circle"),
    ],
)
def test_a_fault_names_its_line(project, extra, message):
    project.write_text(MAIN + extra)
    with pytest.raises(InputError, match=message):
        Simulation.load(project)


def test_an_unknown_project_wanders_with_a_warning(project, caplog):
    project.write_text(MAIN.replace("TemplateWander", "Mine"))
    assert type(Simulation.load(project).engine.runtimes["robot"].controller).__name__ == "Wander"
    assert "no project 'MineConfigurationLoader'" in caplog.text


@pytest.mark.parametrize("loader", ["TemplateWander", "TemplateVanillaEE"])
def test_the_converted_scenario_runs_the_same(project, loader, tmp_path):
    project.write_text(MAIN.replace("TemplateWander", loader) + "gEnergyLevel = true\ngControllerType = 2")
    assert sim("convert", project, "--out", tmp_path / "out/s.yaml").returncode == 0
    assert str(tmp_path) not in (tmp_path / "out/s.yaml").read_text()
    original, converted = (
        json.loads(sim("run", each, "--steps", 50, "--json").stdout) for each in (project, tmp_path / "out/s.yaml")
    )
    assert original == converted


def test_scenarios_include_others_but_not_in_a_circle(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/room.json").write_text('{"x_margin": [0, 3], "y_margin": [0, 3]}')
    (tmp_path / "base/b.yaml").write_text("map: room.json\ngroups:\n  robot: {count: 2, body: {radius: 0.2}}\n")
    (tmp_path / "a.yaml").write_text("include: [base/b.yaml]\ngroups: {robot: {count: 4}}\n")
    (tmp_path / "room.json").write_text('{"x_margin": [0, 9], "y_margin": [0, 9]}')
    assert Simulation.load(tmp_path / "a.yaml").engine.world.map.bounds == (0, 0, 3, 3)
    plan = Simulation.load(tmp_path / "a.yaml").scenario.plans["robot"]
    assert (plan.count, plan.body.radius) == (4, 0.2)
    (tmp_path / "base/b.yaml").write_text("map: room.json\nstpe: 1\n")
    with pytest.raises(InputError, match=r"b\.yaml:2: stpe"):
        Simulation.load(tmp_path / "a.yaml")
    (tmp_path / "base/b.yaml").write_text("include: [../a.yaml]\n")
    with pytest.raises(InputError, match=r"b\.yaml:1: include.*a\.yaml -> b\.yaml -> a\.yaml"):
        Simulation.load(tmp_path / "a.yaml")


def test_echo_state_reentrant_and_transmission_keys_take_effect_and_objects_paint_their_ids(project, caplog):
    keys = """gControllerType = 3
gESNReservoirSize = 20
gESNFixedInputToReservoirConnections = false
gESNAddSinInputBias = true
gReentrantMapping_motorOutputs = true
gReentrantMapping_virtualOutputs = true
gVirtualOutputs = 2
gLimitGenomeTransmission = true
gMaxNbGenomeTransmission = 3
"""
    project.write_text(MAIN.replace("TemplateWander", "TemplateMedea") + keys)
    simulation = Simulation.load(project)
    assert not [line for line in keys.splitlines() if line.split()[0] in caplog.text]
    plan = simulation.scenario.plans["robot"]
    # Two rays, four re-entrant inputs, a bias and a sine go into 20 neurons; four outputs read those and themselves.
    assert plan.sensors["inbox"].params.size == 2 + 8 * 20 + 4 * 24
    assert plan.actuators["radio"].params.max_receivers == 3
    x, y, _ = simulation.objects["movable"].pose2d[0]
    simulation.teleport("robot_2", [x + 0.095, y, 0])
    assert (simulation.groups["robot"].read("ground")[0] * 255).round().tolist() == [0, 0, 2]
    simulation.step(20)
    assert simulation.metrics()["distance"] > 0
