import contextlib
import csv
import os
import signal
import subprocess
import sys
import time

import pytest

from sim_node import Simulation
from support.worlds import ROOT, SIM, scenario, write_yaml

# The observer tells the test which process has which seed, and waits, raises or crashes when a file says so.
PROBE = """
import os
import time
from pathlib import Path

from probe_speed import SPEED
from sim_node import Controller, Observer

CALLS = []


class Drive(Controller):
    def act(self, readings):
        CALLS.append(1)  # a run that inherited this from another would end elsewhere
        return self.robots.commands_for(SPEED, 0.01 * len(CALLS) + self.rng.random())


class Probe(Observer):
    def before_step(self):
        signs, seed = Path({signs!r}), self.world.streams.seed
        if self.world.clock.tick != 2:
            return
        with (signs / "starts").open("a") as starts:
            print(seed, os.getpid(), file=starts)
        while (signs / f"hold{{seed}}").exists():
            time.sleep(0.02)
        if (signs / f"raise{{seed}}").exists():
            raise ValueError("<b>unlucky</b>")
        if (signs / f"crash{{seed}}").exists():
            os._exit(1)

    def metrics(self):
        import cv2
        import threadpoolctl

        pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
        return {{"threads": max([cv2.getNumThreads(), *pools])}}
"""


def forget_modules():
    for name in ("probe", "probe_speed"):
        sys.modules.pop(name, None)


class Lab:
    """A user's project, and the processes that a test starts on it."""

    def __init__(self, root):
        self.project, self.signs, self.out = root / "project", root / "signs", root / "out"
        self.project.mkdir()
        self.signs.mkdir()
        (self.signs / "starts").touch()
        (self.project / "probe.py").write_text(PROBE.format(signs=str(self.signs)))
        (self.project / "probe_speed.py").write_text("SPEED = 0.3")
        write_yaml(self.project / "room.yaml", {"x_margin": [0, 4], "y_margin": [0, 4]})
        top = {"map": "room.yaml", "observers": [{"type": "probe:Probe"}]}
        self.source = write_yaml(self.project / "world.yaml", scenario(top=top, controller={"type": "probe:Drive"}))
        self.processes = []

    def start(self, command, cwd, **options):
        env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH") or str(ROOT)])}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        env.update(options.pop("env", {}))
        command = list(map(str, command))
        self.processes.append(subprocess.Popen(command, cwd=cwd, env=env, text=True, start_new_session=True, **options))
        return self.processes[-1]

    def batch(self, *arguments, **options):
        command = [*SIM, "batch", "world.yaml", "--steps", 10, "--out", self.out, *arguments]
        return self.start(command, self.project, **options)

    def starts(self):
        """(seed, process id) for each time that a run got under way."""
        return [tuple(map(int, line.split())) for line in (self.signs / "starts").read_text().splitlines()]

    def finished(self):
        journal = self.out / "runs.jsonl"
        return journal.read_bytes().count(b"\n") if journal.exists() else 0

    def rows(self):
        with (self.out / "results.csv").open(newline="") as table:
            return list(csv.DictReader(table))

    def digest(self, seed, overrides=None):
        """That of an ordinary run, which imports the modules anew as `sim run` does."""
        simulation = Simulation.load(self.source, seed, overrides=overrides)
        simulation.step(10)
        forget_modules()
        (self.signs / "starts").write_text("")
        return simulation.digest()

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 180
        while not (answer := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.02)
        return answer


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    forget_modules()
    for process in lab.processes:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
