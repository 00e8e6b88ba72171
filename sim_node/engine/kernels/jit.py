"""How kernels are compiled and cached."""

from __future__ import annotations

import hashlib
import logging
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def _sources(module: str) -> dict[str, str]:
    text = Path(__file__).parents[3].joinpath(*module.split(".")).with_suffix(".py").read_text()
    found = {module: text}
    for imported in re.findall(r"^from (sim_node\.engine\.kernels\.\w+) import", text, re.MULTILINE):
        found.update(_sources(imported))
    return found


@cache
def _cache_folder(module: str) -> str:
    """A folder outside the install, named after the module and every kernel that it calls.

    numba alone watches just the caller's file, and would go on using an outdated callee.
    """
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = os.environ.get("NUMBA_CACHE_DIR") or os.path.join(user_cache, "sim", "kernels")
    return os.path.join(root, hashlib.sha256(repr(sorted(_sources(module).items())).encode()).hexdigest()[:16])


# Kernels never allocate, so they do without numba's runtime and its reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It releases the GIL, and is kept between runs."""
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder(function.__module__)
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder can be written to
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = previous


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper that is always compiled into its caller, for the innermost loops."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


class _Announcer(event.Listener):
    """Explains the pause of a first run, once."""

    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("sim_node."):
            self.announced = True
            logging.getLogger("sim").warning("compiling kernels for this machine; later runs start at once")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
