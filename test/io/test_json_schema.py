import json
import re

import jsonschema
import pytest

from sim_node import InputError, Simulation
from sim_node.core import resources
from sim_node.io.documents import read_document
from sim_node.io.yaml_text import parse_yaml
from sim_node.scenario.json_schema import scenario_schema
from support.worlds import ROOT

SCHEMA = json.loads((ROOT / "config/scenario.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
GOOD = """\
version: 1
map: arena
step: 0.02
groups:
  robot:
    count: 2
    body: {radius: 0.15}
    drive: {max_speed: 1}
    sensors:
      scan: {type: lidar, beams: 36}
    controller: {type: avoid}
"""


def complaints(data):
    return [error.message for error in VALIDATOR.iter_errors(data)]


def test_the_schema_is_current_and_is_a_schema():
    assert scenario_schema() == SCHEMA, "run tools/write_reference.py"
    jsonschema.Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize(
    "path", [*resources.scenarios().values(), *sorted(ROOT.glob("config/templates/*/scenario.yaml"))], ids=str
)
def test_built_in_scenarios_and_templates_are_valid(path):
    assert complaints(read_document(path).data) == []


@pytest.mark.parametrize("name", resources.profiles())
def test_each_profile_is_a_valid_group(name):
    group = read_document(resources.profiles()[name]).data
    assert complaints({"groups": {name: {key: group[key] for key in group.keys() - {"version", "description"}}}}) == []


def test_the_manuals_scenarios_are_valid():
    texts = [
        text for page in ROOT.glob("docs/*.md") for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
    ]
    scenarios = [parse_yaml(text, "example") for text in texts if re.search("^groups:", text, re.M)]
    assert len(scenarios) >= 5
    assert [complaint for data in scenarios for complaint in complaints(data)] == []


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ("version: 1", "$schema: scenario.schema.json"),
        ("map: arena", "map: {x_margin: [0, 5], y_margin: [0, 5], obstacles: [[[1, 1], [2, 2]]]}"),
        ("map: arena", "include: wander"),
        ("step: 0.02", "ros: {namespace: '/fleet/my_{name}', cmd_timeout: null}"),
        ("scan: {type: lidar, beams: 36}", "scan: {beams: 90, miss: .inf}\n      imu: null\n    profile: turtlebot4"),
        ("groups:", "groups:\n  bare:"),
    ],
)
def test_short_forms_pass_both_the_schema_and_the_loader(plain, other):
    data = parse_yaml(GOOD.replace(plain, other), "example")
    assert complaints(data) == []
    assert len(Simulation.load(data).groups["robot"]) == 2


def test_a_class_of_ones_own_may_have_any_keys():
    assert complaints(parse_yaml(GOOD.replace("avoid", "mine.bots:Shy, shyness: 3"), "example")) == []


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("step:", "stpe:"),
        ("version: 1", "version: 2"),
        ("0.02", "0,02"),
        ("0.02", "0"),
        ("0.02", "20"),
        ("radius", "raduis"),
        ("0.15", "-1"),
        ("radius: 0.15", "color: redd"),
        ("max_speed", "max_sped"),
        ("beams", "beems"),
        ("beams: 36", "beams: 0"),
        ("beams: 36", "beams: 1000000"),
        ("beams: 36", "gyro_noise: 1"),
        ("lidar", "lidr"),
        ("type: lidar", "typ: lidar"),
        ("avoid", "lidar"),
        ("robot:", "my-robot:"),
        ("scan:", "2d_scan:"),
        ("count: 2", "count: 2.5"),
        ("count: 2", "poses: [[0, 0]]"),
        ("count: 2", "poses: [0, 0, 0]"),
        ("step: 0.02", "physics: dinamic"),
        ("step: 0.02", "ros: {namespace: 'my fleet/{name}'}"),
        ("step: 0.02", "faults: [{type: wheel_slip, slip: 30}]"),
    ],
)
def test_a_typical_mistake_fails_both_the_schema_and_the_loader(right, wrong):
    data = parse_yaml(GOOD.replace(right, wrong), "example")
    assert complaints(data)
    with pytest.raises(InputError):
        Simulation.load(data)
