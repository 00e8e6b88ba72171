"""What a client written for Flakysworld relies on."""

import json
import math
import re

import numpy as np
import pytest

from sim_node.frontends.tcp.wire import encode, real


@pytest.mark.parametrize(
    ("value", "text"),
    [(1.0, "1.0"), (-0.0, "0.0"), (0.25, "0.25"), (math.pi, "3.14159"), (1e-5, "1e-05"), (1234567.0, "1.23457e+06")],
)
def test_reals_have_six_digits_and_a_point_or_exponent(value, text):
    assert real(value) == text


def test_lines_are_spelled_as_upstream_spells_them(serve):
    client = serve(overrides={"groups.flaky.sensors.eye.beams": 2, "objects.hexagon.count": 0}).connect()
    for feed in ("sensors", "world", "actuators"):
        client.send("register", concerns=feed)
    client.act("flaky", thrl=1)
    client.send("step", count=0)
    lines = client.lines_until_stepped()
    assert lines[0] == b'{ "being" : "flaky", "sensors" : { "eye" : [ 1.0, 1.0 ] }, "type" : "sensoroutput" }\n'
    assert lines[5:] == [
        b'{ "position" : { "x" : 0.0, "y" : 0.0 }, "rotation" : 0.0, "shape" : [ { "x" : 0.6, "y" : 0.0 }, '
        b'{ "x" : -0.3, "y" : 0.3 }, { "x" : -0.3, "y" : -0.3 } ], "thing" : "flaky", "type" : "thing" }\n',
        b'{ "actuators" : { "thrl" : [ 1.0 ] }, "being" : "flaky", "type" : "actuatoroutput" }\n',
    ]
    client.send("step")
    (update,) = client.lines_until_stepped()
    fields = json.loads(update)
    assert list(fields) == ["position", "rotation", "thing", "type"]
    assert update == encode(fields.pop("type"), **fields)


def test_the_world_is_flaky_a_hundred_hexagons_and_four_walls(serve):
    things = serve().connect().register("world")
    ids = {thing["thing"] for thing in things}
    assert len(things) == len(ids) == 105
    assert all(re.fullmatch(r"\{[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}", each) for each in ids - {"flaky"})
    walls = [thing for thing in things if len(thing["shape"]) == 2]
    assert all(wall["shape"] == [{"x": 0, "y": 5}, {"x": 0, "y": -5}] for wall in walls)
    places = {(wall["position"]["x"], wall["position"]["y"], wall["rotation"]) for wall in walls}
    assert places == {(-5, 0, 0), (5, 0, 0), (0, 5, 1.5708), (0, -5, 1.5708)}
    hexagons = [thing["shape"] for thing in things if len(thing["shape"]) == 6]
    assert len(hexagons) == 100
    assert hexagons[0][:2] == [{"x": 0, "y": 0.3}, {"x": -0.259808, "y": 0.15}]


def test_ids_and_layout_repeat_in_another_process(serve, sim_serve):
    assert serve().connect().register("world") == sim_serve("flaky").connect().register("world")


def test_each_registration_sends_the_world_again(serve):
    client = serve().connect()
    assert client.register("world") == client.register("world") != []


def test_the_eye_reads_distance_over_six_from_right_to_left(serve):
    served = serve(overrides={"objects.hexagon.count": 0, "groups.flaky.poses": [[-3, -3, 0]]})
    (reading,) = served.connect().register("sensors")
    angles = np.radians(-45 + 90 * np.arange(32) / 31)
    to_lower_wall = np.where(angles < 0, 2 / -np.sin(angles), np.inf)
    assert reading["sensors"]["eye"] == pytest.approx(np.minimum(to_lower_wall / 6, 1), abs=1e-5)


def test_a_world_at_rest_is_silent_and_only_what_moves_is_sent(serve):
    client = serve().connect()
    assert len(client.register(["sensors", "world"])) == 106
    assert client.step() == client.step(10) == []
    client.act("flaky", thrl=0.3, thrr=0.3)
    assert [(each["type"], each.get("thing")) for each in client.step()] == [("sensoroutput", None), ("thing", "flaky")]


def test_pushed_hexagons_move_and_fall_asleep_again(serve):
    client = serve().connect()
    client.register("world")
    client.act("flaky", thrl=10, thrr=10)
    assert 1 < len(client.step(100)) < 101
    client.step(1000)
    assert client.step() == []


@pytest.mark.parametrize(("thruster", "spin"), [("thrl", -0.926), ("thrr", 0.926)])
def test_one_pulse_gives_the_speed_and_spin_of_upstream(alone, thruster, spin):
    client = alone.connect()
    client.register("world")
    client.act("flaky", **{thruster: 1})
    (first,), (second,) = client.step(), client.step()
    assert first["position"]["x"] / 0.05 == pytest.approx(0.185, rel=0.02)
    assert first["rotation"] / 0.05 == pytest.approx(spin, rel=0.02)
    # The force has ended, and damping takes 1% a step.
    assert (second["rotation"] - first["rotation"]) / first["rotation"] == pytest.approx(0.99, abs=1e-3)


def test_inputs_within_a_step_add_up_across_clients(alone):
    one, other = alone.connect(), alone.connect()
    one.act("flaky", thrl=0.5, thrr=0.1)
    one.step(0)
    other.act("flaky", thrl=-0.2)
    other.send("actuatorinput", being="flaky_0", actuators={"thrr": [0.2, 50]})
    other.step()
    assert alone.read("flaky", "twist")[0] == pytest.approx([0.111, 0, 0], abs=1e-3)
    other.step(1000)
    assert alone.read("flaky", "pose2d")[0, 0] == pytest.approx(0.55, abs=0.06)


def test_rotation_is_not_wrapped_even_for_a_late_client(alone):
    client = alone.connect()
    client.act("flaky", thrl=-40, thrr=40)  # over half a turn in a step
    client.step(20)
    expected = sum(80 * 0.926 * 0.05 * math.exp(-0.01 * step) for step in range(20))
    assert client.register("world")[-1]["rotation"] == pytest.approx(expected, rel=0.02)


def test_any_input_is_echoed_one_line_for_each_actuator(alone):
    listener, sender = alone.connect(), alone.connect()
    listener.register("actuators")
    sender.send("actuatorinput", being="flaky", actuators={"thrr": [0.3, 2], 'no"such\n': [1]})
    sender.act("nobody", thrl=1)
    assert sender.step() == []
    assert [(echo["being"], echo["actuators"]) for echo in listener.step(0)] == [
        ("flaky", {'no"such\n': [1]}),
        ("flaky", {"thrr": [0.3, 2]}),
        ("nobody", {"thrl": [1]}),
    ]


@pytest.mark.parametrize(
    ("feed", "kind"), [("sensors", "sensoroutput"), ("world", "thing"), ("actuators", "actuatoroutput")]
)
def test_unregistering_ends_that_feed_alone(alone, feed, kind):
    client = alone.connect()
    client.register(["sensors", "nonsense", {}, "world", "actuators"])
    client.send("unregister", concerns=feed)
    client.act("flaky", thrl=1)
    assert {each["type"] for each in client.step()} == {"sensoroutput", "thing", "actuatoroutput"} - {kind}


def test_nonsense_is_ignored_and_the_connection_stays_open(alone):
    client = alone.connect()
    client.register(["sensors", "world"])
    lines = [b"", b"hello", b"{", b"{}", b"[1]", b"3", b'{"type": "x"}', b'{"type": []}', b'{"\xff": 1}', b"\0"]
    lines += [b'{"a":' * 10_000, b'{"type": "register"}', b'{"type": "step"} x', b'{"type": "actuatorinput"}']
    for value in ("[]", "[NaN]", "[Infinity]", "[1e999]", f"[{'9' * 5000}]", '["1"]', "[true]", "[[1]]", "null", "1"):
        lines.append(b'{"type": "actuatorinput", "being": "flaky", "actuators": {"thrl": %s}}' % value.encode())
    client.write(b"\n".join(lines) + b"\n")
    client.send("actuatorinput", being=["flaky"], actuators={"thrl": [1]})
    client.send("actuatorinput", being="flaky", actuators=[1])
    client.act("flaky", wing=1)
    client.act("nobody", thrl=1)
    assert client.step() == []
    assert client.stepped["steps"] == 1


def test_huge_inputs_are_clamped_and_flaky_stays_in_its_world(serve):
    served = serve()
    client = served.connect()
    for _ in range(20):
        client.act("flaky", thrl=1e308, thrr=1e308)
        client.act("flaky", thrl=1e308, thrr=1e308)
        client.step()
    assert 0 < np.abs(served.read("flaky", "pose2d")[0, :2]).max() < 5


def test_without_sync_the_world_steps_by_itself(serve):
    client = serve(sync=False, speed=1).connect()
    client.send("register", concerns="sensors")
    first = client.read()
    client.act("flaky", thrl=0.3, thrr=0.3)
    views = [first, client.read(), client.read()]
    assert len({tuple(view["sensors"]["eye"]) for view in views}) == 3
