"""Framing, many clients, and clients that behave badly."""

import contextlib
import json
import socket
import struct
import threading

import pytest

from sim_node.frontends.tcp.client import MAX_OWED
from sim_node.frontends.tcp.connection import BACKLOG, MAX_LINE
from support.worlds import scenario

SPINNERS = scenario(count=20, sensors={"scan": {"type": "lidar", "beams": 360, "range_max": 12.0}})


def assert_bounded(served):
    def sizes():
        clients = served.server.clients
        return [(len(each.connection.unread), len(each.connection.unsent), len(each._owed)) for each in clients]

    for unread, unsent, owed in served.call(sizes):
        assert unread <= 2 * MAX_LINE
        assert unsent <= 3 * BACKLOG
        assert owed <= MAX_OWED + 4


def vanish(client):
    """Leave with a reset, as a killed process does."""
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()


@contextlib.contextmanager
def flooding(client, data):
    """Sends without a pause, and yields a list with an entry for each time that all of the data went out."""
    sent = []

    def flood():
        with contextlib.suppress(OSError):
            while True:
                client.write(data)
                sent.append(True)

    thread = threading.Thread(target=flood, daemon=True)
    thread.start()
    try:
        yield sent
    finally:
        client.socket.shutdown(socket.SHUT_RDWR)
        thread.join()


def test_lines_may_be_split_anywhere_or_packed(alone):
    client, other = alone.connect(), alone.connect()
    for byte in ' {"type": "register", "concerns": ["sensors", "é"]} \r\n'.encode():
        client.write(bytes([byte]))
        other.step(0)  # so that the server has read this byte on its own
    assert client.read()["type"] == "sensoroutput"
    client.write(b'{"type": "step"}\n{"type": "step"}\r\n{"type": "st')
    assert [client.read()["steps"], client.read()["steps"]] == [1, 2]
    client.write(b'ep"}\n')
    assert client.read()["steps"] == 3


def test_fifty_clients_all_get_every_step(serve):
    served = serve()
    clients = [served.connect() for _ in range(50)]
    for client in clients:
        client.send("register", concerns=["sensors", "world", "actuators"])
    assert {len(client.step(0)) for client in clients} == {106}
    for client in clients:
        client.act("flaky", thrl=0.01, thrr=0.01)
    echoes = [[client.read()["type"] for _ in range(100)] for client in clients]
    assert echoes == [["actuatoroutput"] * 100] * 50
    for asker in clients[:5]:
        told = asker.step()
        assert [each["type"] for each in told] == ["sensoroutput", "thing"]
        assert all([client.read(), client.read()] == told for client in clients if client is not asker)
    assert served.read("flaky", "twist")[0, 0] == pytest.approx(0.185 * 0.99**4, rel=0.02)


def test_fifty_clients_drive_fifty_robots_in_a_running_world(serve):
    served = serve(scenario(count=50), sync=False, speed=1)
    clients = [served.connect() for _ in range(50)]
    for index, client in enumerate(clients):
        client.send("register", concerns="world")
        client.act(f"robot_{index}", turn_rate=1 + index / 100)
    for client in clients:
        turning = set()
        while len(turning) < 50:
            if "shape" not in (thing := client.read()):
                turning.add(thing["thing"])
    assert served.read("robot", "twist")[:, 2] == pytest.approx([1 + index / 100 for index in range(50)])


def test_a_client_that_does_not_read_skips_ahead_and_can_still_drive(serve, until):
    served = serve(SPINNERS)
    deaf, lively = served.connect(), served.connect()
    deaf.register(["sensors", "world"])
    lively.register("sensors")
    for index in range(20):
        lively.act(f"robot_{index}", turn_rate=1)
    for _ in range(200):
        newest = lively.step()
        assert len(newest) == 20
    assert_bounded(served)
    deaf.act("robot_0", turn_rate=-1)
    until(lambda: served.server.protocol._actuators._touched)
    newest = lively.step()
    assert served.read("robot", "twist")[0, 2] == pytest.approx(-1)
    readings = [each for each in deaf.step(0) if each["type"] == "sensoroutput"]
    assert len(readings) < 100 * 20
    assert {each["being"]: each for each in readings} == {each["being"]: each for each in newest}


def test_an_endless_line_is_dropped_as_it_comes(alone):
    client, other = alone.connect(), alone.connect()
    for _ in range(20):
        client.write(b" " * 2**20)
        other.step()
        assert_bounded(alone)
    client.write(b'{"type": "step"}\n')  # the end of that line, and not a message
    client.step(0)
    assert client.stepped["steps"] == 20


@pytest.mark.parametrize(("length", "steps"), [(MAX_LINE, 1), (MAX_LINE + 1, 0)])
def test_the_longest_line(alone, length, steps):
    client = alone.connect()
    client.write(b'{"type": "step"}'.rjust(length) + b'\n{"type": "step", "count": 0}\n')
    assert client.read()["steps"] == steps


@pytest.mark.parametrize(
    "message",
    [
        None,
        {"type": "register", "concerns": ["world", "sensors"]},
        {"type": "describe"},
        {"type": "step", "count": -1},
        {"type": "actuatorinput", "being": "x" * 1000, "actuators": {str(name): [1] for name in range(100)}},
    ],
    ids=["newlines", "register", "describe", "errors", "echoes"],
)
@pytest.mark.parametrize("sync", [True, False])
def test_a_flood_stalls_neither_the_world_nor_others(serve, until, message, sync):
    served = serve(sync=sync, speed=10)
    flooder, other = served.connect(), served.connect()
    flooder.register("actuators")
    line = (json.dumps(message).encode() if message else b"") + b"\n"
    with flooding(flooder, line * (2**16 // len(line))) as sent:
        until(lambda: sent)
        assert len(other.register("world")) == 105
        goal = other.stepped["steps"] + 20
        while other.stepped["steps"] < goal:
            other.step(int(sync))
            assert_bounded(served)


def test_clients_that_vanish_are_forgotten(serve, until):
    served = serve()
    stays = served.connect()
    stays.act("flaky", thrl=5, thrr=4)
    for leave in (vanish, lambda client: client.close()) * 10:
        client = served.connect()
        client.send("register", concerns=["sensors", "world", "actuators"])
        client.write(b'{"type": "st')
        stays.step()
        leave(client)
    stays.step()
    until(lambda: len(served.server.clients) == 1)
    assert stays.stepped["steps"] == 21


def test_the_input_of_a_client_that_leaves_at_once_counts(serve, until):
    served = serve(sync=False, speed=1)
    client = served.connect()
    client.act("flaky", thrl=1, thrr=1)
    client.close()
    assert until(lambda: served.read("flaky", "pose2d")[0, 0] > 0)


def test_a_large_map_is_sent_only_as_fast_as_it_is_read(serve):
    posts = [[[x, y], [x + 0.5, y], [x + 0.5, y + 0.5], [x, y + 0.5]] for x in range(2, 82) for y in range(2, 82)]
    hall = {"x_margin": [0, 84], "y_margin": [0, 84], "obstacles": posts}
    served = serve(scenario(poses=[[1, 1, 0]], top={"map": hall}))
    slow, other = served.connect(), served.connect()
    slow.send("register", concerns="world")
    slow.read()
    other.act("robot", speed=1)
    for _ in range(50):
        other.step()
    assert_bounded(served)
    things = slow.step(0)
    assert len({thing["thing"] for thing in things}) == 4 * len(posts) + 4
    assert things[-1]["position"] == {"x": 2, "y": 1}


def test_clients_beyond_the_limit_are_turned_away_until_one_leaves(alone, until, monkeypatch):
    monkeypatch.setattr("sim_node.frontends.tcp.listener.MAX_CLIENTS", 2)
    first, second = alone.connect(), alone.connect()
    first.step(), second.step()
    assert alone.connect().lines.read() == b""
    first.close()
    until(lambda: len(alone.server.clients) == 1)
    assert len(alone.connect().register("sensors")) == 1
