"""Compiles the library that puts a process in simulated time, and gives the environment that preloads it."""

from __future__ import annotations

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from sim_node.core.errors import SimError
from sim_node.core.resources import user_cache

SOURCES, NAME = Path(__file__).with_name("preload"), "libsim_lockstep.so"
# C++ exceptions pass through some of its functions, and fortified headers would define others a second time.
OPTIONS = "-std=gnu2x -D_GNU_SOURCE -U_FORTIFY_SOURCE -O2 -Wall -Wextra -shared -fPIC -fvisibility=hidden -fexceptions"


class NoLibrary(SimError):
    """Says why nodes cannot live in simulated time on this machine."""


def compiled_library() -> Path:
    """It is built once for each compiler and version of the sources."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if platform.libc_ver()[0] != "glibc" or sys.platform != "linux":
        raise NoLibrary("this is not Linux with glibc")
    sources = sorted(SOURCES.glob("*.[ch]"))
    recipe = repr([compiler, OPTIONS, platform.machine(), platform.libc_ver(), *map(Path.read_bytes, sources)])
    library = user_cache() / "lockstep" / hashlib.sha256(recipe.encode()).hexdigest()[:16] / NAME
    if library.exists():
        return library
    if not shutil.which(compiler[0]):
        raise NoLibrary(f"there is no C compiler ({compiler[0]}), which `sudo apt install gcc` adds")
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=library.parent) as folder:
            files = [str(each) for each in sources if each.suffix == ".c"]
            command = [*compiler, *OPTIONS.split(), *files, "-o", f"{folder}/{NAME}", "-ldl", "-pthread"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise NoLibrary(f"{compiler[0]} could not build sim's library: {done.stderr.strip()[:300]}")
            os.replace(f"{folder}/{NAME}", library)
    except OSError as error:
        raise NoLibrary(f"{library.parent} cannot be written ({error.strerror}), so set XDG_CACHE_HOME") from None
    return library


def preloading(library: str, table: str) -> dict[str, str]:
    """The variables to add to a node's environment. `table` is the path of the world's shared memory."""
    return {
        "LD_PRELOAD": f"{library} {os.environ.get('LD_PRELOAD', '')}".strip(),
        "SIM_LOCKSTEP_TABLE": table,
        # A node built with AddressSanitizer otherwise refuses to start behind another library.
        "ASAN_OPTIONS": f"verify_asan_link_order=0:{os.environ.get('ASAN_OPTIONS', '')}",
    }
