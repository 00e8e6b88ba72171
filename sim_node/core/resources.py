"""Where the built-in scenarios, profiles and maps are, in a checkout and in an install."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

from sim_node.core.errors import SimError


@cache
def share() -> Path:
    # A link leads to the checkout after colcon's --symlink-install, and away from the data in a store of packages.
    for package in (Path(__file__).resolve().parents[1], Path(__file__).absolute().parents[1]):
        for folder in (package.parent, *(parent / "share" / "sim" for parent in package.parents)):
            if (folder / "package.xml").is_file() and (folder / "config" / "scenarios").is_dir():
                return folder
    raise SimError(f"sim's maps and scenarios are not installed near {package}. Install sim again.")


def user_cache() -> Path:
    """The folder for what sim compiles for this machine."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "sim")


def _named(folder: str, *patterns: str) -> dict[str, Path]:
    return {path.stem: path for pattern in patterns for path in sorted((share() / folder).glob(pattern))}


def scenarios() -> dict[str, Path]:
    return _named("config/scenarios", "*.yaml")


def profiles() -> dict[str, Path]:
    return _named("config/profiles", "*.yaml")


def maps() -> dict[str, Path]:
    return _named("maps", "*.yaml", "*.json")
