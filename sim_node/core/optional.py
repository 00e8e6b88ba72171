"""One clear line for each thing that may not be installed."""

from __future__ import annotations

import importlib.util

from sim_node.core.errors import InputError


def require_ros(purpose: str) -> None:
    for module in ("rclpy", "tf2_msgs"):
        if not importlib.util.find_spec(module):
            raise InputError(
                f"{purpose} needs ROS 2, and {module} cannot be imported. Source a ROS 2 install "
                "(source /opt/ros/jazzy/setup.bash), or run `make env` in sim's checkout and use .venv/bin/sim."
            )


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """As in require_extra("rl", "sim_node.rl", "gymnasium", "pettingzoo"). The modules are not imported."""
    absent = [module for module in modules if not importlib.util.find_spec(module)]
    if absent:
        raise InputError(f"{purpose} needs {', '.join(absent)}. In sim's checkout, run: pip install '.[{extra}]'")
