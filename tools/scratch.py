"""A folder in which the install checks run commands as a new user would."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Through these a new environment could borrow from this one, or from a sourced ROS 2.
BORROWED = re.compile(r"_?ROS_|AMENT_|COLCON_|CMAKE_PREFIX|PYTHON(PATH|HOME|$)|LD_LIBRARY_PATH|VIRTUAL_ENV|SIM_|MAKE")
# For each extra, a command that needs it and ends by itself.
EXTRAS = {
    "viewer": "export recording --out run.html",
    "record": "export recording --out run.mp4 --size 200",
    "batch": "batch swarm --steps 5 --workers 1 --out results",
}
TIMEOUT = 1800


class CheckFailed(Exception):
    pass


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise CheckFailed(otherwise)


class ScratchFolder:
    """An empty folder, where commands run without this environment's help."""

    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.variables = {name: value for name, value in os.environ.items() if not BORROWED.match(name)} | variables

    def run(self, *command: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        words = list(map(str, command))
        done = subprocess.run(
            words, cwd=self.folder, env=self.variables, capture_output=True, text=True, timeout=TIMEOUT, check=False
        )
        if done.returncode != status or (status and "Traceback" in done.stderr):
            raise CheckFailed(
                f"{done.stdout}{done.stderr}\n`{shlex.join(words)}` ended with {done.returncode}, not {status}."
            )
        return done

    def copy_source(self, name: str, commit: str | None = None) -> Path:
        """A commit, or the checkout without what git ignores: an old sim.egg-info would hide a file left out."""
        copy = self.folder / name
        copy.mkdir(parents=True)
        if commit:
            self.run("git", "-C", ROOT, "archive", "--output", self.folder / "source.tar", commit)
            self.run("tar", "-xf", "source.tar", "-C", copy)
            return copy
        listed = self.run("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
        for file in filter(lambda file: (ROOT / file).is_file(), listed.split("\0")):
            (copy / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / file, copy / file)
        return copy
