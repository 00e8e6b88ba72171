"""Whatever may make the same run come out differently."""

from __future__ import annotations

import functools
import importlib.metadata
import platform
from collections.abc import Mapping

import cv2

import sim_node


@functools.cache
def current_versions() -> dict[str, str]:
    return {
        "sim": sim_node.__version__,
        "python": platform.python_version(),
        **{package: importlib.metadata.version(package) for package in ("numpy", "numba", "pymunk", "shapely")},
        "opencv": cv2.__version__,  # a distribution's has no metadata
        "platform": f"{platform.system()} {platform.machine()}",
    }


def differing_versions(then: Mapping[str, str], now: Mapping[str, str]) -> str:
    """As in "sim 0.1.0 (now 0.2.0)", or nothing."""
    return ", ".join(f"{name} {then[name]} (now {now[name]})" for name in now if then.get(name, now[name]) != now[name])
