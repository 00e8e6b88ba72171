"""Compiles the C libraries, and gives the environment that preloads them."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from sim_node.ros.preload.reports import REPORTS_VARIABLE

# A clock of its own lets the world tell one node the time before the next.
OWN_CLOCK = "_clock"
CLOCK_REMAPPING = ("/clock", f"~/{OWN_CLOCK}")


@dataclass(frozen=True)
class Preload:
    environment: dict[str, str] = field(default_factory=dict)  # for the nodes; empty if there is a problem
    problem: str | None = None  # why there is no library


def prepare(folder: Path, *, own_clocks: bool, clock_scale: float = 1.0, use_sim_time: bool = True) -> Preload:
    """The libraries and the file of reports are put in `folder`, which must outlive the nodes."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if sys.platform != "linux":
        return Preload(problem="this is not Linux")
    if not shutil.which(compiler[0]):
        return Preload(problem=f"there is no C compiler ({compiler[0]}); `sudo apt install gcc` adds one")
    library, reports = folder.absolute() / "libsim_preload.so", folder.absolute() / "timers.txt"
    if set(str(library)) & set(" :"):
        return Preload(problem=f"LD_PRELOAD cannot name {library}; set TMPDIR to a path without spaces or colons")
    sources = [Path(__file__).with_name(name) for name in ("nodes.c", *["steady_clock.c"] * (clock_scale != 1))]
    command = [*compiler, "-shared", "-fPIC", "-w", "-o", str(library), *map(str, sources), "-ldl"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        return Preload(problem=f"{compiler[0]} failed: {done.stderr.strip().partition(chr(10))[0]}")
    reports.touch()
    arguments = ["-p", "use_sim_time:=true", *(["-r", ":=".join(CLOCK_REMAPPING)] if own_clocks else [])]
    return Preload(
        {
            "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {library}".strip(),
            # A node built with AddressSanitizer otherwise refuses to start behind another library.
            "ASAN_OPTIONS": f"verify_asan_link_order=0:{os.environ.get('ASAN_OPTIONS', '')}",
            "SIM_ROS_ARGS": " ".join(["--ros-args", *arguments] if use_sim_time else []),
            "SIM_CLOCK_SCALE": str(round(1000 * clock_scale)),
            REPORTS_VARIABLE: str(reports),
        }
    )
