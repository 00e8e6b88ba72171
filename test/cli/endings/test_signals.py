"""A signal ends each long command quietly, and with it all that it started."""

import contextlib
import os
import signal
import subprocess
import time

import psutil
import pytest

from support.worlds import LIDAR, SIM, scenario, write_yaml

# Only a failing test waits this long.
PATIENCE = 180
# A server is meant to end this way. A run or a batch that does is cut short.
STATUS = {"run": 130, "batch": 130, "ros": 0, "serve": 0, "launch": 0}
HERALD = """
from pathlib import Path

from sim_node import Observer


class Herald(Observer):
    def after_step(self):
        if self.world.clock.tick == 5:
            Path({sign!r}).touch()
"""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def stepping(command, tmp_path):
    """The command once its world steps, and every process that it has started."""
    sign = tmp_path / "stepping"
    (tmp_path / "herald.py").write_text(HERALD.format(sign=str(sign)))
    world = scenario(top={"observers": [{"type": "herald:Herald"}]}, sensors={"scan": LIDAR})
    write_yaml(tmp_path / "world.yaml", world)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
    family = []
    with subprocess.Popen([*SIM, *command], **options) as process:
        try:
            wait_until(lambda: sign.exists() or process.poll() is not None)
            assert process.poll() is None, process.stdout.read()
            family = psutil.Process(process.pid).children(recursive=True)
            yield process, family
        finally:
            process.kill()
            for member in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()


@pytest.mark.parametrize(
    ("name", "number", "send"),
    [
        # Ctrl-C reaches the whole process group, and `kill` the command alone.
        *((name, signal.SIGINT, os.killpg) for name in STATUS),
        *((name, signal.SIGTERM, os.kill) for name in STATUS),
        # As from Slurm or `timeout`. The workers are in the group.
        ("batch", signal.SIGTERM, os.killpg),
    ],
)
def test_a_signal_leaves_no_process_behind(name, number, send, stepping):
    process, family = stepping
    assert len(family) >= {"batch": 1, "launch": 2}.get(name, 0)
    send(process.pid, number)
    # The output ends only when all that inherited it have, even those started after the signal.
    output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == STATUS[name], output
    assert "Traceback" not in output, output
    wait_until(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize("name", ["ros", "serve"])
def test_more_signals_while_a_server_cleans_up_change_nothing(name, stepping):
    process, _ = stepping
    while process.poll() is None:
        process.send_signal(signal.SIGINT)
        time.sleep(0.005)
    output = process.stdout.read()
    assert (process.returncode, "Traceback" in output) == (0, False), output
