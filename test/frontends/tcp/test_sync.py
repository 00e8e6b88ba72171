import socket

import pytest

from sim_node import Simulation


def test_the_world_takes_exactly_the_steps_that_are_asked_for(alone):
    client = alone.connect()
    client.step(0)
    assert client.stepped == {"steps": 0, "time": 0, "type": "stepped"}
    client.send("step")
    assert client.lines.readline() == b'{ "steps" : 1, "time" : 0.05, "type" : "stepped" }\n'
    client.step(199)
    assert (client.stepped["steps"], client.stepped["time"], alone.simulation.steps) == (200, 10, 200)


def test_a_script_sent_at_once_gives_the_same_world_as_the_python_api(serve):
    served, direct = serve(), Simulation.load("flaky")
    client = served.connect()
    for turn in range(100):
        client.act("flaky", thrl=turn % 3, thrr=1)
        client.send("step", count=2)
        direct.groups["flaky"].command([turn % 3, 1], timeout=direct.dt)
        direct.step(2)
    assert [client.read()["steps"] for _ in range(100)] == list(range(2, 201, 2))
    assert served.call(served.simulation.digest) == direct.digest()


def test_the_asker_hears_of_the_last_step_and_others_of_each(alone):
    asker, watcher = alone.connect(), alone.connect()
    asker.register("world"), watcher.register("world")
    asker.act("flaky", thrl=1)
    (last,) = asker.step(5)
    seen = watcher.step(0)
    assert len(seen) == 5
    assert seen[-1] == last


def test_a_long_request_does_not_keep_another_waiting_and_ends_with_its_client(alone, until, monkeypatch):
    monkeypatch.setattr("sim_node.frontends.tcp.connection.LINGER", 0.0)
    greedy, modest = alone.connect(), alone.connect()
    greedy.send("step", count=1_000_000)
    until(lambda: alone.simulation.steps)
    modest.step()
    greedy.close()
    until(lambda: len(alone.server.clients) == 1)
    modest.step(0)
    stopped_at = modest.stepped["steps"]
    modest.step()
    assert modest.stepped["steps"] == stopped_at + 1 < 1_000_000


def test_a_client_that_ends_its_input_still_gets_its_answers(alone, monkeypatch):
    monkeypatch.setattr("sim_node.frontends.tcp.connection.LINGER", 1000.0)
    client = alone.connect()
    client.write(b'{"type": "step", "count": 30}\n' * 2)
    client.socket.shutdown(socket.SHUT_WR)
    assert [client.read()["steps"], client.read()["steps"], client.lines.read()] == [30, 60, b""]


@pytest.mark.parametrize("count", [-1, 1.5, "2", True, None, 1e7, float("nan")])
def test_a_bad_count_is_answered_with_an_error(alone, count):
    client = alone.connect()
    client.send("step", count=count)
    assert client.step(0) == [
        {"message": "count is a whole number from 0 to 1000000.", "request": "step", "type": "error"}
    ]
    assert client.stepped["steps"] == 0


def test_a_free_running_world_refuses_to_be_stepped(serve):
    client = serve(sync=False, speed=1).connect()
    client.send("step")
    assert "--sync" in client.read()["message"]


def test_another_front_end_can_pause_and_step_a_synchronous_world(alone):
    client = alone.connect()
    client.step()
    alone.runner.step(3)
    client.send("step")
    alone.runner.resume()
    assert client.read()["steps"] == 5
