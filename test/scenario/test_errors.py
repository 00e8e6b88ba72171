import pytest

from sim_node import InputError, Simulation

GOOD = """\
version: 1
map: arena
step: 0.02
groups:
  robot:
    count: 2
    body: {radius: 0.15}
    sensors:
      scan: {type: lidar, beams: 36}
    controller: {type: avoid}
"""


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("step:", "stpe:", r"s.yaml:3: stpe: unknown key. Did you mean 'step'\?"),
        ("radius", "raduis", r"s.yaml:7: groups.robot.body.raduis: unknown key. Did you mean 'radius'"),
        ("beams", "beems", r"s.yaml:9: groups.robot.sensors.scan.beems: unknown key. Did you mean 'beams'"),
        ("lidar", "lidr", r"s.yaml:9: .*type: unknown type 'lidr'. Did you mean 'lidar'"),
        ("type: lidar", "typ: lidar", r"s.yaml:9: .*Did you mean 'type'"),
        ("arena", "arnea", r"s.yaml:2: map: .*Did you mean 'arena'"),
        ("arena", "gone.json", r"s.yaml:2: map: .*gone.json: no such file"),
        ("step: 0.02", "physics: dinamic", r"s.yaml:3: physics: cannot be 'dinamic'. Did you mean 'dynamic'"),
        ("0.15", "-1", r"s.yaml:7: groups.robot.body.radius: should be greater"),
        ("0.15", ".nan", r"s.yaml:7: groups.robot.body.radius: should be"),
        ("0.15", "0,15", r"s.yaml:7: .*decimal comma"),
        ("0.02", "0,02", r"s.yaml:3: step: '0,02' has a decimal comma. Write 0.02"),
        ("count: 2", "count: many", r"s.yaml:6: groups.robot.count: should be a valid integer, but is 'many'"),
        ("count: 2", "count: true", r"s.yaml:6: groups.robot.count: should be a number"),
        ("count: 2", "poses: [[0, 0]]", r"s.yaml:6: groups.robot.poses\[0\]: has too few values"),
        ("count: 2", "profile: turtlebot3_burgr", r"s.yaml:6: .*Did you mean 'turtlebot3_burger'"),
        ("step: 0.02", "ros: {tf: shard}", r"s.yaml:3: ros.tf: .*Did you mean 'shared'"),
        ("step: 0.02", "ros: {namespace: ''}", r"s.yaml:3: ros.namespace: would put 2 robots on the same topics"),
        ("step: 0.02", "map: maze", r"s.yaml:3: 'map' is already set on line 2"),
        ("robot:", "my-robot:", r"s.yaml:5: .*ROS would refuse the name 'my-robot'.*'my_robot'"),
        ("{type: avoid}", "{type: avoid, sensor: scna}", r"s.yaml:10: .*controller.sensor: .*Did you mean 'scan'"),
        ("avoid", "nowhere:Thing", r"s.yaml:10: .*no module 'nowhere'"),
        ("avoid", "json:JSONDecoder", r"s.yaml:10: .*subclass of sim_node.Controller"),
        ("beams: 36", "fov: 270", r"s.yaml:9: .*is in radians.*4.7124"),
        ("{radius: 0.15}", "{polygon: [[1, 1], [-1, 1], [0, 0.5], [0, -1]]}", r"s.yaml:7: .*convex"),
        ("version: 1", "version: 2", r"s.yaml:1: version: is 2, but this sim reads version 1"),
        ("    count", "\tcount", r"s.yaml:6: has a tab.*Indent with spaces"),
        ("step: 0.02", "step: &a [*a]", r"s.yaml:3: .*holds itself"),
    ],
)
def test_a_fault_is_named_with_its_file_line_and_remedy(right, wrong, message, tmp_path):
    (tmp_path / "s.yaml").write_text(GOOD.replace(right, wrong))
    with pytest.raises(InputError, match=message):
        Simulation.load(tmp_path / "s.yaml")


def test_a_fault_in_a_profile_or_a_map_names_that_file(tmp_path):
    (tmp_path / "mine.yaml").write_text("version: 1\ndrive:\n  max_sped: 1\n")
    (tmp_path / "s.yaml").write_text(GOOD.replace("count: 2", "profile: mine.yaml"))
    with pytest.raises(InputError, match=r"mine.yaml:3: drive.max_sped: unknown key"):
        Simulation.load(tmp_path / "s.yaml")
    (tmp_path / "m.json").write_text('{"x_margin": [0, 5],\n "y_margin": [5, 0]}')
    with pytest.raises(InputError, match=r"m.json:2: y_margin: should be \[lowest, highest\]"):
        Simulation.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.encode("utf-16-be"),
        f"# café\n{GOOD}".encode("cp1252"),
        GOOD.replace("0.02", "2e-2").replace("0.15", ".15").replace("36", "'36'").replace(": 2\n", ": 02\n").encode(),
    ],
)
def test_however_it_was_saved_the_result_is_the_same(saved, tmp_path):
    (tmp_path / "plain.yaml").write_text(GOOD)
    (tmp_path / "Mön scenario.YML").write_bytes(saved)
    plain, other = Simulation.load(tmp_path / "plain.yaml"), Simulation.load(tmp_path / "Mön scenario.YML")
    plain.step(5)
    other.step(5)
    assert other.digest() == plain.digest()


def test_a_groups_keys_override_its_profile_key_by_key():
    sensors = {"scan": {"beams": 90}, "imu": None}
    robot = {"profile": "turtlebot3_burger", "body": {"box": [0.14, 0.14]}, "sensors": sensors}
    plan = Simulation.load({"map": "arena", "ros": {"odom_rate": 5}, "groups": {"a": robot}}).scenario.plans["a"]
    assert (plan.sensors["scan"].params.beams, plan.sensors["scan"].params.range_max) == (90, 3.5)
    assert "imu" not in plan.sensors
    assert (len(plan.body.polygon), plan.body.height) == (4, 0.16)
    assert (plan.ros.odom_rate, plan.ros.base_height) == (5, 0.01)
