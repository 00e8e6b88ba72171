"""Finds ROS packages and their executables as `ros2 run` does. Standard library only."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from sim_node.core.errors import InputError, suggest

_INDEX = "share/ament_index/resource_index/packages"


def packages() -> dict[str, Path]:
    """Each installed package's prefix. The first on AMENT_PREFIX_PATH wins."""
    prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)), sys.prefix]
    return {marker.name: Path(prefix) for prefix in reversed(prefixes) for marker in Path(prefix, _INDEX).glob("*")}


def executables(package: str) -> dict[str, Path]:
    prefix = packages().get(package)
    files = (prefix / "lib" / package).rglob("*") if prefix else ()
    return {path.name: path for path in files if path.is_file() and os.access(path, os.X_OK)}


def require(package: str, purpose: str) -> None:
    if package not in packages():
        debian = f"ros-{os.environ.get('ROS_DISTRO', 'jazzy')}-{package.replace('_', '-')}"
        raise InputError(
            f"{purpose} needs the ROS package {package}, which is not installed. "
            f"Run `sudo apt install {debian}`, and source ROS 2."
        )


def share(package: str) -> Path:
    return packages()[package] / "share" / package


def find_executable(name: str) -> Path:
    package, _, executable = name.partition("/")
    if package not in packages():
        hint = suggest(package, packages())
        remedy = hint if hint.startswith("Did") else "Build it, and source its workspace."
        raise InputError(f"controller:={name}: there is no ROS package '{package}'. {remedy}")
    found = executables(package)
    if executable not in found:
        raise InputError(
            f"controller:={name}: {package} has no executable '{executable}'. {suggest(executable, found)}"
        )
    return found[executable]
