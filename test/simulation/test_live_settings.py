import pytest

from sim_node import InputError, Simulation
from sim_node.core import resources
from sim_node.scenario.compile import load_scenario
from sim_node.scenario.live_settings import live_settings
from support.worlds import LIDAR, load, scenario, write_yaml


def test_a_setting_takes_effect_at_once_keeps_the_state_and_outlasts_a_reset():
    simulation, robot = load(poses=[[0, 0, 0]], profile="turtlebot3_burger", goals=[[2, 0]])
    robot.command([1, 0])
    simulation.step(50)
    assert simulation.settings()["groups.robot.drive.max_speed"] == 0.22
    simulation.change_setting("groups.robot.drive.max_speed", 0.5)
    simulation.change_setting("groups.robot.goals.tolerance", 1.5)
    simulation.step(50)
    assert (robot.read("odom.x").item(), simulation.metrics()["arrivals"]) == pytest.approx((0.72, 1))
    simulation.reset()
    assert simulation.settings()["groups.robot.drive.max_speed"] == 0.5


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("scan.beams", 10, "size of an array"),
        ("scan.noise", -1, "noise: "),
        ("scan.noize", 1, "Did you mean 'groups.robot.sensors.scan.noise'"),
    ],
)
def test_one_that_is_refused_changes_nothing(key, value, message):
    simulation, _ = load(sensors={"scan": LIDAR})
    before = simulation.settings(), simulation.digest()
    with pytest.raises(InputError, match=message):
        simulation.change_setting(f"groups.robot.sensors.{key}", value)
    assert (simulation.settings(), simulation.digest()) == before


@pytest.mark.parametrize("name", sorted(set(resources.scenarios()) - {"large_swarm"}))
def test_every_setting_that_is_listed_can_be_given_on_loading(name):
    listed = {key: value for key, value in Simulation.load(name).settings().items() if value is not None}
    assert listed
    assert live_settings(load_scenario(name, listed)).items() >= listed.items()


def test_a_list_from_a_profile_can_be_set_in_part(tmp_path):
    profile = write_yaml(tmp_path / "p.yaml", {"version": 1, "body": {}, "observers": [{"type": "social"}]})
    simulation = Simulation.load(scenario(profile=str(profile)))
    simulation.change_setting(key := "groups.robot.observers.0.personal_space", 0.7)
    assert simulation.settings()[key] == 0.7
