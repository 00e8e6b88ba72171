"""`sim serve`, `sim drive` and the example, as a user runs them."""

import contextlib
import os
import pty
import select
import signal
import socket
import subprocess
import sys
import termios

import pytest

from sim_node.frontends.tcp.remote import moves_in
from support.worlds import ROOT, SIM, scenario, sim, write_yaml


def assert_refused(result, words):
    assert result.returncode == 2
    assert words in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_serve_prints_one_line_and_ends_cleanly_on_ctrl_c(sim_serve):
    server = sim_serve("flaky", "--sync", "--seed", 3, "--set", "objects.hexagon.count=2")
    client = server.connect()
    assert len(client.register("world")) == 7
    client.step(2000)
    assert server.interrupt() == (0, "", "")
    assert client.lines.read() == b""


def test_a_port_in_use_is_refused(alone):
    assert_refused(sim("serve", "flaky", "--port", alone.port), f"127.0.0.1:{alone.port}: the port is in use")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["flakey"], "flaky"),
        (["flaky", "--speed", "fast"], "a speed is"),
        (["flaky", "--host", "a..b"], "no such host"),
        (["flaky", "--ros-args", "-r", "a:=b"], "Add --ros"),
    ],
)
def test_bad_arguments_are_refused(arguments, words):
    assert_refused(sim("serve", "--port", 0, *arguments), words)


def test_the_example_is_short_and_moves_flaky_with_the_standard_library(serve):
    example, served = ROOT / "examples" / "tcp_client.py", serve(sync=False, speed=5)
    assert len(example.read_text().splitlines()) <= 30
    command = [sys.executable, "-I", "-S", example, str(served.port), "40"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert result.stdout.count("nearest") == 40
    assert served.call(served.simulation.metrics)["distance"] > 0.1


def test_ros_and_tcp_share_one_world(ros, sim_serve, tmp_path):
    from geometry_msgs.msg import Twist
    from nav_msgs.msg import Odometry

    pair = write_yaml(tmp_path / "pair.yaml", scenario(poses=[[0, 0, 0], [0, 3, 0]]))
    server = sim_serve(pair, "--ros", "--sync")
    client = server.connect()
    client.register("world")
    truth = ros.listen(Odometry, "/robot_0/ground_truth")
    client.act("robot_0", turn_rate=0.5)
    ros.until(lambda: truth, repeating=lambda: client.step(5))
    assert truth[-1].twist.twist.angular.z == pytest.approx(0.5)

    publisher, ahead, seen = ros.publisher(Twist, "/robot_1/cmd_vel"), Twist(), {}
    ahead.linear.x = 0.1

    def drive():
        publisher.publish(ahead)
        seen.update({thing["thing"]: thing["position"] for thing in client.step()})

    ros.until(lambda: "robot_1" in seen, repeating=drive)
    assert seen["robot_1"]["x"] > 0
    assert ros.call("reset").success
    assert [thing["position"] for thing in client.step(0)] == [{"x": 0, "y": 0}, {"x": 0, "y": 3}]


def test_ctrl_c_ends_the_ros_node_too(domain, sim_serve):
    server = sim_serve("flaky", "--ros")
    assert len(server.connect().register("sensors")) == 1
    status, _, errors = server.interrupt()
    assert status == 0
    assert "Traceback" not in errors


class Terminal:
    def __init__(self, stack, arguments):
        self.outer, self.inner = pty.openpty()
        stack.callback(os.close, self.outer)
        stack.callback(os.close, self.inner)
        self.settings, self.shown = termios.tcgetattr(self.inner), ""
        command = [*SIM, "drive", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdin=self.inner, stdout=self.inner, stderr=self.inner)
        stack.enter_context(self.process)
        stack.callback(self.process.kill)

    def expect(self, text):
        while text not in self.shown:
            assert select.select([self.outer], [], [], 90)[0], self.shown
            self.shown += os.read(self.outer, 4096).decode()

    def press(self, keys):
        os.write(self.outer, keys)

    def status(self):
        status = self.process.wait(90)
        assert termios.tcgetattr(self.inner) == self.settings
        return status


@pytest.fixture
def sim_drive():
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: Terminal(stack, arguments)


def test_letters_and_arrows_are_moves_and_other_keys_are_not():
    assert moves_in(b"W\x1b[A\x1bOD\x1b[1;5Cx\x1b[3~\x1bOQ q") == ["ahead", "ahead", "left", "right", "stop", "quit"]


def test_keys_pulse_flaky(alone, sim_drive):
    watcher, terminal = alone.connect(), sim_drive("--port", alone.port)
    watcher.register("actuators")
    terminal.expect("Driving flaky")
    terminal.press(b"w\x1b[D")
    echoes = [watcher.read()["actuators"] for _ in range(4)]
    assert echoes == [{"thrl": [0.3]}, {"thrr": [0.3]}, {"thrl": [-0.15]}, {"thrr": [0.15]}]
    watcher.step(10)
    terminal.expect("x 0.05 m  y 0.00 m  rotation 0.13 rad")
    terminal.press(b"q")
    assert terminal.status() == 0


def test_a_wheeled_robot_keeps_its_move_and_stops_on_ctrl_c(serve, sim_drive):
    served = serve(scenario(poses=[[0, 0, 0], [0, 3, 0]]))
    watcher, terminal = served.connect(), sim_drive("robot_1", "--port", served.port)
    watcher.register("actuators")
    terminal.expect("Driving robot_1")
    terminal.press(b"w")
    assert [watcher.read()["actuators"] for _ in range(2)] == [{"speed": [0.5]}, {"turn_rate": [0]}]
    watcher.step(50)
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.status() == 0
    watcher.step(50)
    assert served.read("robot", "pose2d")[:, 0] == pytest.approx([0, 0.5])


def test_drive_explains_an_unknown_being(alone, sim_drive):
    terminal = sim_drive("flakey", "--port", alone.port)
    terminal.expect("Did you mean 'flaky'?")
    assert terminal.status() == 2


def test_drive_explains_a_missing_server(sim_drive):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        terminal = sim_drive("--port", silent.getsockname()[1])
        terminal.expect("nothing answers")
        assert terminal.status() == 2


def test_drive_ends_when_the_server_does(sim_serve, sim_drive):
    server = sim_serve("flaky")
    terminal = sim_drive("--port", server.port)
    terminal.expect("Driving flaky")
    server.interrupt()
    terminal.expect("has gone")
    assert terminal.status() == 1


def test_drive_needs_a_terminal(alone):
    command = [*SIM, "drive", "--port", str(alone.port)]
    result = subprocess.run(command, input="w", capture_output=True, text=True, timeout=120, check=False)
    assert_refused(result, "must be a terminal")
