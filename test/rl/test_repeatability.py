"""Gymnasium's and PettingZoo's own checks compare one step. These compare long runs that are full of contacts."""

import hashlib
import json
import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

from sim_node.rl import SimParallelEnv
from sim_node.rl.tasks import TASKS

VARIED = {"noise": [0, 0.03], "limits": [0.7, 1], "delay": [0, 0.3]}


def feed(total, value):
    if isinstance(value, dict | tuple):
        for part in value.items() if isinstance(value, dict) else value:
            feed(total, part)
    else:
        total.update(np.asarray(value).tobytes())


def single(name, seed, threads, rng):
    env = gymnasium.make(name, randomize=VARIED, threads=threads, time_limit=20)
    yield env.reset(seed=seed), 0
    for _ in range(1000):
        result = env.step(rng.uniform((0.6, -0.2), 1, 2) * (1, 1 if "Flaky" in name else 0.2))
        yield result, result[4]["collided"]
        if result[2] or result[3]:
            yield (env.unwrapped.simulation.digest(), env.reset()), 0


def parallel(seed, threads, rng):
    env = SimParallelEnv("pushing", groups="robot", randomize=VARIED, threads=threads, period=0.06, time_limit=10)
    yield env.reset(seed=seed), 0
    for _ in range(400):
        result = env.step({name: rng.uniform((0.5, -0.3, -0.1), (1, 0.3, 0.1)) for name in env.agents})
        yield result, sum(info["collided"] for info in result[4].values())
        if not env.agents:
            yield (env.simulation.digest(), env.reset()), 0


def vector(seed, threads, rng):
    # Enough beams for the rays to be shared among threads.
    overrides = {"groups.robot.sensors.scan.beams": 1000}
    env = gymnasium.make_vec("sim/Navigate-v0", 64, randomize=VARIED, threads=threads, overrides=overrides)
    yield env.reset(seed=seed), 0
    for _ in range(500):
        result = env.step(rng.uniform((0.5, -0.3), (1, 0.3), (64, 2)))
        yield result, result[4]["collided"].sum()


RUNS = {name: lambda *given, name=name: single(name, *given) for name in TASKS} | {
    "parallel": parallel,
    "vector": vector,
}


def fingerprint(run, seed, threads, results=None):
    """A hash of all that a run returns, and how many of its steps had a contact."""
    total, contacts = hashlib.sha256(), 0
    for count, (result, touched) in enumerate(RUNS[run](seed, threads, np.random.default_rng(0))):
        feed(total, result)
        contacts += int(touched)
        if count == results:
            break
    return [total.hexdigest(), contacts]


@pytest.fixture(scope="module")
def elsewhere():
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    return json.loads(subprocess.check_output([sys.executable, __file__], env=environment, timeout=300))


@pytest.mark.parametrize("run", RUNS)
def test_a_seed_gives_the_same_run_in_another_process_with_more_threads(run, elsewhere):
    digest, contacts = fingerprint(run, 11, threads=1)
    assert contacts >= 5
    assert [digest, contacts] == elsewhere[run]
    assert fingerprint(run, 11, 1, results=3) != fingerprint(run, 12, 1, results=3)


if __name__ == "__main__":
    print(json.dumps({run: fingerprint(run, 11, threads=2) for run in reversed(RUNS)}))
