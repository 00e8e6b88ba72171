import contextlib
import http.client
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import InvalidStatus

from sim_node.core.errors import InputError
from sim_node.frontends.viewer import server
from sim_node.frontends.viewer.live import Viewer
from sim_node.simulation.runner import Runner
from support.viewing import connect
from support.worlds import load


@pytest.fixture(scope="module")
def url():
    with contextlib.closing(Viewer(Runner(load()[0]), port=0)) as viewer:
        yield viewer.url


def get(url, path="/", **headers):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def test_it_serves_on_loopback_a_page_that_may_reach_its_own_server_alone(url):
    status, headers, page = get(url)
    assert urlsplit(url).hostname == "127.0.0.1"
    assert status == 200 and b"<html" in page
    sources = headers["Content-Security-Policy"].partition(";")[0].split()
    assert {source.partition("//")[2] for source in sources if "//" in source} == {urlsplit(url).netloc}


def test_its_own_page_may_open_the_socket(url):
    with connect(url, origin=url.rstrip("/")) as tab:
        assert tab.recv(60)


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "http://127.0.0.1:1", "null"])
def test_a_socket_from_another_origin_is_refused(url, origin):
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, origin=origin)


@pytest.mark.parametrize(("host", "status"), [("localhost:9000", 200), ("elsewhere.example", 403), ("a b", 403)])
def test_a_tunnel_is_answered_and_a_foreign_name_is_not(url, host, status):
    assert get(url, Host=host, Origin=f"http://{host}")[0] == status


def test_a_busy_port_is_refused_in_one_line_and_leaves_nothing_behind():
    runner = Runner(load()[0])
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match=r"^.*port \d+ is in use.*$"):
        Viewer(runner, port=taken.getsockname()[1])
    with pytest.raises(InputError, match="0 to 65535"):
        Viewer(runner, port=70_000)
    assert runner.front_ends == []


def test_without_a_port_it_takes_the_first_free_one_and_closing_frees_it(monkeypatch):
    runner = Runner(load()[0])
    with socket.create_server(("127.0.0.1", 0)) as taken:
        with socket.create_server(("127.0.0.1", 0)) as other:
            free = other.getsockname()[1]
        monkeypatch.setattr(server, "USUAL_PORTS", [taken.getsockname()[1], free])
        for _ in range(2):
            with contextlib.closing(Viewer(runner)) as viewer:
                assert urlsplit(viewer.url).port == free and runner.front_ends == [viewer]
            assert runner.front_ends == []


def test_it_prints_nothing_and_lets_the_program_end():
    program = """
import urllib.request
from sim_node import Simulation
from sim_node.simulation.runner import Runner
from sim_node.frontends.viewer.live import Viewer
runner = Runner(Simulation.load("navigate"))
viewer = Viewer(runner, port=0)
urllib.request.build_opener(urllib.request.ProxyHandler({})).open(viewer.url).read()
runner.run(0.2)
viewer.close()
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=300, check=True)
    assert result.stdout == "" and "Traceback" not in result.stderr
