"""Scenarios other than Flaky's, and worlds that change while they are served."""

import math

import numpy as np
import pytest

from sim_node.core.state import Array
from sim_node.frontends.tcp.scaling import scaled
from sim_node.plugins.sensors.base import Sensor
from support.worlds import load, scenario

EYE = {"eye": {"type": "lidar", "beams": 4, "range_max": 5.0}}
PAIR = scenario(poses=[[0, 0, 0], [3, 3, 0]], sensors=EYE, top={"objects": {"crate": {"poses": [[6, 1, 0]]}}})


def test_every_robot_is_a_being(serve):
    readings = serve(PAIR).connect().register("sensors")
    assert {each["being"]: each["sensors"]["eye"] for each in readings} == {
        "robot_0": [1, 1, 0.4, 0.2],
        "robot_1": [1, 0.4, 1, 0.8],
    }


def test_wheel_commands_are_held_field_by_field_and_clamped(serve):
    served = serve(scenario(poses=[[0, 0, 0], [3, 3, 0]], drive={"type": "differential", "max_speed": 0.5}))
    client = served.connect()
    client.act("robot_1", speed=0.1)
    client.act("robot_1", speed=9)
    client.act("robot", speed=1)  # two robots share the group, so neither has its name
    client.step(100)
    assert served.read("robot", "pose2d")[:, 0] == pytest.approx([0, 4])
    client.act("robot_1", turn_rate=1)
    client.step()
    assert served.read("robot", "twist")[1] == pytest.approx([0.5, 0, 1], abs=0.01)


def test_describe_lists_actuators_and_sensors(serve):
    drive = {"type": "ackermann", "max_speed": 3, "max_steering": 0.4}
    client = serve(scenario(drive=drive, sensors={**EYE, "wheels": {"type": "encoders"}})).connect()
    client.send("describe")
    being, end = client.step(0)
    assert (being["being"], being["held"], being["sensors"]) == ("robot", True, {"eye": 4, "wheels": 8})
    assert being["actuators"] == {"speed": [-3, 3], "steering": [-0.4, 0.4]}
    assert being["moves"]["left"] == {"speed": 0.5, "steering": 0.4}
    assert end == {"dt": 0.02, "sync": True, "type": "described"}
    client.send("describe", being="robott")
    assert client.read()["message"] == "there is no being 'robott'. Did you mean 'robot'?"


@pytest.mark.parametrize("name", ["swarm", "pushing", "race", "turtlebot3"])
def test_built_in_scenarios_read_from_zero_to_one(serve, name):
    served = serve(name)
    client = served.connect()
    client.step(10)
    readings = client.register("sensors")
    assert len(readings) == sum(map(len, served.simulation.groups.values()))
    assert all(0 <= value <= 1 for each in readings for values in each["sensors"].values() for value in values)


def test_spawns_and_deletes_are_followed(serve):
    served = serve(PAIR)
    client = served.connect()
    crate = client.register(["sensors", "world"])[-1]["thing"]
    served.call(lambda: served.simulation.spawn("robot", [6, 4, 0], "rover"))
    reading, thing = client.step(0)
    assert (reading["being"], thing["thing"], len(thing["shape"])) == ("rover", "rover", 32)
    client.act("robot_0", speed=1)
    client.act("rover", speed=1)
    client.step(0)
    served.call(lambda: [served.simulation.delete(name) for name in ("robot_0", "crate_0")])
    reading, *removals = client.step(0)
    assert (reading["being"], reading["sensors"]["eye"][3]) == ("rover", 1)  # the crate was in its view
    assert removals == [{"thing": each, "type": "thingremoved"} for each in ("robot_0", crate)]
    client.step(10)
    assert served.read("robot", "pose2d")[:, 0] == pytest.approx([3, 6.2])


def test_flaky_keeps_its_name_and_turns_when_a_second_is_spawned(alone):
    client = alone.connect()
    client.act("flaky", thrl=-5, thrr=5)
    client.step(20)
    assert client.register("world")[-1]["rotation"] > math.tau
    alone.call(lambda: alone.simulation.spawn("flaky", [3, 3, 0]))
    assert [thing["thing"] for thing in client.step(0)] == ["flaky_1"]


def test_a_reset_moves_things_back_and_drops_commands(serve):
    served = serve(PAIR)
    client = served.connect()
    client.register("world")
    client.act("robot_0", speed=1)
    client.step(10)
    client.act("robot_1", speed=1)
    client.step(0)
    served.call(served.simulation.reset)
    assert client.step(0) == [{"position": {"x": 0, "y": 0}, "rotation": 0, "thing": "robot_0", "type": "thing"}]
    client.act("robot_0", turn_rate=0)
    assert client.step(10) == []


def test_a_teleport_is_sent_without_a_step(alone):
    client = alone.connect()
    client.register("world")
    alone.call(lambda: alone.simulation.teleport("flaky_0", [1, 2, 0]))
    assert client.read()["position"] == {"x": 1, "y": 2}


def scaled_reading(settings, steps=0, **group):
    simulation, robots = load(poses=[[0, 0, 0]], sensors={"it": settings}, **group)
    robots.command([1, 0])
    simulation.step(steps)
    fleet = simulation.view.fleets["robot"]
    return scaled(fleet, fleet.sensors["it"])[0]


@pytest.mark.parametrize("special", [{}, {"miss": 0.0, "too_near": 99.9}, {"miss": math.nan}, {"too_near": math.nan}])
@pytest.mark.parametrize("kind", [{"type": "lidar", "beams": 4}, {"type": "range", "count": 4}])
def test_a_miss_is_one_and_too_near_is_zero_whatever_they_read(kind, special):
    assert scaled_reading({**kind, "range_min": 1.5, "range_max": 4.0, **special}) == pytest.approx([1, 1, 0.5, 0])


def test_the_scales_of_the_other_sensors():
    drive = {"type": "differential", "max_speed": 2.0, "wheel_radius": 0.1}
    turned = 10 / math.tau % 1
    assert scaled_reading({"type": "encoders"}, 50, drive=drive) == pytest.approx([turned, turned, 0.625, 0.625])
    assert scaled_reading({"type": "imu", "gyro_bias": 2.0}, 50) == pytest.approx([0.5 + 1 / math.pi, 0.55, 0.5, 0.5])
    assert scaled_reading({"type": "battery", "idle_current": 1.0}) == pytest.approx([1, 1, 0.25])
    assert scaled_reading({"type": "bumper", "zones": 2, "bearing": math.pi / 2}, 500).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.array([[-np.inf, -1], [np.nan, np.inf]]), [0, 0.25, 0.5, 1]),
        (np.array([0, 51, 255], np.uint8), [0, 0.2, 1]),
        (np.array(True), [1]),
    ],
)
def test_a_sensor_of_an_unknown_kind_is_scaled(values, expected):
    class Own(Sensor):
        def reading(self):
            return Array(values.shape, values.dtype)

        def sense(self, out):
            out[:] = values

    assert scaled_reading({"type": Own}) == pytest.approx(expected)
