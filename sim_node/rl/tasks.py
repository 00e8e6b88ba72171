"""The registered environments. Each is a scenario and settings, with no code of its own."""

from __future__ import annotations

from typing import Any

import gymnasium

TASKS: dict[str, dict[str, Any]] = {
    "sim/Navigate-v0": {
        "source": "navigate",
        "goal": "point",
        "observation": "navigation",
        "reward": ["progress", {"type": "events", "step": -0.01, "arrival": 3, "wall": -3, "robot": -3, "object": -3}],
        "termination": ["arrival", "collision"],
    },
    "sim/Crowd-v0": {
        "source": "crowd",
        "goal": "route",
        "observation": "route",
        "reward": {"type": "events", "step": -0.1 / 2000, "arrival": 1, "person": -5, "wall": -2, "object": -2},
        "termination": ["arrival", "collision"],
        "time_limit": 200,
    },
    "sim/Flaky-v0": {
        "source": "flaky",
        "observation": "ranges",
        "reward": ["forward", {"type": "events", "wall": -0.1, "object": -0.1}],
        # One newton of the thrusters' hundred already gives Flaky 3.7 m/s2.
        "action_scale": 0.01,
    },
}


def register_tasks() -> None:
    for name, settings in TASKS.items():
        gymnasium.register(name, "sim_node.rl:SimEnv", vector_entry_point="sim_node.rl:SimVectorEnv", kwargs=settings)
