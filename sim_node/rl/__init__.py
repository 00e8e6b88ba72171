"""Gymnasium and PettingZoo environments. Importing this registers those in `tasks`."""

import importlib.util

if _missing := [name for name in ("gymnasium", "pettingzoo") if not importlib.util.find_spec(name)]:
    raise ModuleNotFoundError(
        f"sim_node.rl needs {' and '.join(_missing)}. In sim's checkout run: pip install '.[rl]'", name=_missing[0]
    )

from sim_node.rl.agents import Agents
from sim_node.rl.navigation import NavigationView
from sim_node.rl.parallel import SimParallelEnv
from sim_node.rl.plugins import Goal, Observation, Reward, Termination
from sim_node.rl.single import SimEnv
from sim_node.rl.tasks import register_tasks
from sim_node.rl.vector import SimVectorEnv

__all__ = [
    "Agents",
    "Goal",
    "NavigationView",
    "Observation",
    "Reward",
    "SimEnv",
    "SimParallelEnv",
    "SimVectorEnv",
    "Termination",
]

register_tasks()
