"""Small scenarios, and the command line as a user runs it."""

import subprocess
import sys
from pathlib import Path

import yaml

from sim_node import Simulation

ROOT = Path(__file__).parents[2]
SIM = [sys.executable, "-m", "sim_node"]
ROOM = {"x_margin": [-2, 8], "y_margin": [-1, 5]}
LIDAR = {"type": "lidar", "beams": 360, "range_max": 12.0, "rate": 10}


def scenario(*, top=None, **group):
    """One group named robot in an empty 10 x 6 m room. `top` sets the scenario's own keys."""
    return {"version": 1, "map": ROOM, "groups": {"robot": group}, **(top or {})}


def load(*, top=None, seed=None, **group):
    simulation = Simulation.load(scenario(top=top, **group), seed)
    return simulation, simulation.groups["robot"]


def write_yaml(path, data):
    path.write_text(yaml.safe_dump(data, sort_keys=False))
    return path


def sim(*arguments, cwd=None, env=None, timeout=300):
    command = [*SIM, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=timeout, check=False)
