"""Compile the kernels that most worlds use, so that a first run starts at once."""

from __future__ import annotations

import logging

from sim_node import Simulation
from sim_node.simulation.warm_up import warm_up

SCENARIOS = ("turtlebot3", "swarm", "navigate", "crowd")

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for name in SCENARIOS:
        warm_up(Simulation.load(name))
