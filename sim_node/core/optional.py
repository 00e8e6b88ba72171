"""One clear line for each thing that may not be installed."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import re
import shlex
import sys

from sim_node.core import resources
from sim_node.core.errors import InputError


def require_ros(purpose: str) -> None:
    for module in ("rclpy", "geometry_msgs", "nav_msgs", "sensor_msgs", "std_srvs"):
        if not importlib.util.find_spec(module):
            raise InputError(f"{purpose} needs ROS 2, and {module} cannot be imported. {how_to_get(module)}")
    try:
        importlib.import_module("rclpy.node")
    except ImportError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{purpose} needs ROS 2, and {sys.executable} finds rclpy but cannot load it ({reason}). Source ROS 2 "
            "again, and install sim with the Python that it was built for, which is usually /usr/bin/python3."
        ) from None


def how_to_get(module: str) -> str:
    if distribution := os.environ.get("AMENT_PREFIX_PATH") and os.environ.get("ROS_DISTRO"):
        return f"Run `sudo apt install ros-{distribution}-{module.replace('_', '-')}`, and source ROS 2 again."
    command = shlex.join([sys.executable, str(resources.share() / "tools" / "add_ros.py")])
    return (
        "Source a ROS 2 install (source /opt/ros/jazzy/setup.bash), or run "
        f"`{command}` to add the community build that `make env` uses."
    )


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """As in require_extra("rl", "sim_node.rl", "gymnasium", "pettingzoo"). The modules are not imported."""
    if absent := [module for module in modules if not importlib.util.find_spec(module)]:
        # Never `pip install sim[extra]`: on PyPI that name is not ours.
        packages = _packages_of(extra)
        remedy = f"Run `{shlex.join([*_installer(), *packages, *_numpy_pin()])}`, or in" if packages else "In"
        raise InputError(f"{purpose} needs {', '.join(absent)}. {remedy} sim's checkout: pip install '.[{extra}]'")


def _packages_of(extra: str) -> list[str]:
    """What setup.py lists for an extra. Nothing, if sim runs from a folder without having been installed."""
    try:
        requirements = importlib.metadata.requires("sim") or []
    except importlib.metadata.PackageNotFoundError:
        return []
    found = (re.fullmatch(rf"(.*?) *; *extra == ['\"]{extra}['\"]", line) for line in requirements)
    return [match[1] for match in found if match]


def _numpy_pin() -> list[str]:
    """Unasked, pip may bring a NumPy that numba or ROS's compiled modules cannot use."""
    try:
        return [f"numpy=={importlib.metadata.version('numpy')}"]
    except importlib.metadata.PackageNotFoundError:
        return []


def _installer() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    return ["uv", "pip", "install", "--python", sys.executable]  # its environments come without pip
