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
