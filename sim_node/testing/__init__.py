"""`sim test`, the pytest fixture, and `check_plugin` for the authors of plug-ins."""

from typing import Any

__all__ = ["check_plugin"]


def __getattr__(name: str) -> Any:
    # pytest imports this package for its fixture in every project, and must not wait for numba.
    if name != "check_plugin":
        raise AttributeError(f"module 'sim_node.testing' has no attribute {name!r}")
    from sim_node.testing.plugin_checks import check_plugin

    return check_plugin
