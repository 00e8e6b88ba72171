"""Servers in a thread or a process of their own, and clients on real loopback sockets."""

import contextlib
import json
import re
import signal
import socket
import subprocess
import threading
import time

import pytest

from sim_node import Simulation
from sim_node.frontends.tcp.listener import SocketListener
from sim_node.frontends.tcp.server import TcpServer
from sim_node.simulation.runner import Runner
from support.worlds import SIM

# Only a failing test waits this long.
PATIENCE = 90


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return result


class Caller:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lines = self.socket.makefile("rb")

    def write(self, data):
        self.socket.sendall(data)

    def send(self, kind, **fields):
        self.write(json.dumps({"type": kind, **fields}).encode() + b"\n")

    def act(self, being, **actuators):
        self.send("actuatorinput", being=being, actuators={name: [value] for name, value in actuators.items()})

    def read(self):
        return json.loads(self.lines.readline())

    def lines_until_stepped(self):
        """The lines before the next `stepped`, which is kept in `self.stepped`."""
        lines = []
        while not (line := self.lines.readline()).endswith(b'"type" : "stepped" }\n'):
            assert line, "the server hung up"
            lines.append(line)
        self.stepped = json.loads(line)
        return lines

    def step(self, count=1):
        self.send("step", count=count)
        return [json.loads(line) for line in self.lines_until_stepped()]

    def register(self, concerns):
        self.send("register", concerns=concerns)
        return self.step(0)

    def close(self):
        self.lines.close()
        self.socket.close()


class Served:
    def __init__(self, stack, source, sync, speed, **options):
        self._stack = stack
        self.simulation = Simulation.load(source, **options)
        self.runner = Runner(self.simulation, speed)
        listener = stack.enter_context(contextlib.closing(SocketListener("127.0.0.1", 0)))
        self.port, self.server = listener.port, TcpServer(self.runner, listener, sync)
        self.runner.front_ends.append(self.server)
        thread = threading.Thread(target=self.runner.run, daemon=True)
        thread.start()
        stack.callback(thread.join, PATIENCE)
        stack.callback(self.runner.stop)
        self.call = self.runner.call

    def connect(self):
        return self._stack.enter_context(contextlib.closing(Caller(self.port)))

    def read(self, group, array):
        return self.call(lambda: getattr(self.simulation.groups[group], array))


class Process:
    def __init__(self, stack, arguments):
        self._stack = stack
        command = [*SIM, "serve", "--port", "0", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        stack.enter_context(self.process)
        stack.callback(self.process.kill)
        line = self.process.stdout.readline()
        found = re.fullmatch(r"listening on 127\.0\.0\.1:(\d+)\n", line)
        assert found, line or self.process.stderr.read()
        self.port = int(found[1])

    def connect(self):
        return self._stack.enter_context(contextlib.closing(Caller(self.port)))

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        output, errors = self.process.communicate(timeout=PATIENCE)
        return self.process.returncode, output, errors


@pytest.fixture
def serve():
    """Serves a scenario from a thread: synchronously and at full speed, unless told."""
    with contextlib.ExitStack() as stack:
        yield lambda source="flaky", sync=True, speed=float("inf"), **more: Served(stack, source, sync, speed, **more)


@pytest.fixture
def sim_serve():
    """Starts `sim serve` on a free port."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: Process(stack, arguments)


@pytest.fixture
def alone(serve):
    """Flaky without the hexagons."""
    return serve(overrides={"objects.hexagon.count": 0})


@pytest.fixture
def until():
    return wait_until
