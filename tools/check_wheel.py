"""Install sim as a user would, in a new environment outside the checkout, and try it there."""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

from sim_node.launching.domains import private_domain

ROOT = Path(__file__).resolve().parents[1]
# The folders whose every file a wheel must hold.
SHIPPED = ("config", "launch", "maps", "sim_node")
# Through these the new environment could borrow from this one, or from a sourced ROS 2.
BORROWED = re.compile(r"_?ROS_|AMENT_|COLCON_|CMAKE_PREFIX|PYTHON(PATH|HOME)|LD_LIBRARY_PATH|VIRTUAL_ENV|SIM_")
# For each extra, a command that needs it and ends by itself.
EXTRAS = {
    "viewer": "export recording --out run.html",
    "record": "export recording --out run.mp4 --size 200",
    "batch": "batch swarm --steps 5 --workers 1 --out results",
}
PATIENCE = 900


class Place:
    """An empty folder, where commands run without this environment's help."""

    def __init__(self, folder: Path, domain: dict[str, str]) -> None:
        self.folder = folder
        self.variables = {name: value for name, value in os.environ.items() if not BORROWED.match(name)} | domain

    def run(self, *command: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        words = list(map(str, command))
        done = subprocess.run(
            words, cwd=self.folder, env=self.variables, capture_output=True, text=True, timeout=PATIENCE, check=False
        )
        if done.returncode != status or (status and "Traceback" in done.stderr):
            sys.exit(f"{done.stdout}{done.stderr}\n`{shlex.join(words)}` ended with {done.returncode}, not {status}.")
        return done

    def refusal(self, *command: str | Path) -> str:
        """The one line with which a command says what it lacks."""
        lines = self.run(*command, status=2).stderr.splitlines()
        expect(len(lines) == 1, f"a refusal is one line, not {lines}")
        return lines[0]

    def environment(self, name: str, *packages: str | Path) -> Path:
        """Returns its folder of executables."""
        self.run(sys.executable, "-m", "venv", name)
        self.run(self.folder / name / "bin/python", "-m", "pip", "install", "--no-compile", *packages)
        return self.folder / name / "bin"

    def copy_source(self, name: str) -> Path:
        """The checkout as it is now, without what git ignores: an old sim.egg-info would hide a file left out."""
        listed = self.run("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
        for file in filter(lambda file: (ROOT / file).is_file(), listed.split("\0")):
            (self.folder / name / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / file, self.folder / name / file)
        return self.folder / name


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        sys.exit(otherwise)


def from_wheel(place: Place) -> list[str | Path]:
    """The wheel is built from the sdist, so that a file missing from either is found."""
    source = place.copy_source("source")
    files = [file for name in SHIPPED for file in (source / name).rglob("*") if file.is_file()]
    place.run(sys.executable, "-m", "build", "--outdir", "dist", source)
    shutil.rmtree(source)
    (wheel,) = place.folder.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name.rpartition("/share/sim/")[2] for name in archive.namelist()}
    lacking = {file.relative_to(source).as_posix() for file in files} - held
    expect(not lacking, f"the wheel lacks {', '.join(sorted(lacking))}. List them in setup.py.")
    return [place.environment("env", wheel) / "sim"]


def from_sdist(place: Place) -> list[str | Path]:
    source = place.copy_source("source")
    place.run(sys.executable, "-m", "build", "--sdist", "--outdir", "dist", source)
    shutil.rmtree(source)
    return [place.environment("env", *place.folder.glob("dist/*.tar.gz")) / "sim"]


def from_git(place: Place) -> list[str | Path]:
    """What is committed."""
    return [place.environment("env", f"git+{ROOT.as_uri()}") / "sim"]


def from_colcon(place: Place, *options: str) -> list[str | Path]:
    """As with ROS's own colcon, the Python that builds has none of sim's dependencies; an active environment has."""
    source = place.copy_source("src/sim")
    colcon = place.environment("system", "colcon-common-extensions") / "colcon"
    place.run(colcon, "build", "--base-paths", "src", *options)
    for file in ("ament_index/resource_index/packages/sim", "sim/package.xml", "sim/launch/swarm.launch.py"):
        expect((place.folder / "install/sim/share" / file).is_file(), f"colcon did not install share/{file}")
    sourced = ["bash", "-c", 'source install/setup.bash && exec "$@"', "bash"]
    world = place.folder / "install/sim/lib/sim/world"
    expect("make env" in place.refusal(*sourced, world), "missing dependencies are not explained")
    active = place.environment("env", place.copy_source("copy"))
    place.run(active / "python", "-m", "pip", "uninstall", "--yes", "sim")
    place.variables["VIRTUAL_ENV"] = str(active.parent)
    if not options:
        shutil.rmtree(source)
    return [*sourced, world.with_name("sim")]


WAYS: dict[str, Callable[[Place], list[str | Path]]] = {
    "wheel": from_wheel,
    "sdist": from_sdist,
    "git": from_git,
    "colcon": from_colcon,
    "symlink": lambda place: from_colcon(place, "--symlink-install"),
}


def try_out(place: Place, sim: list[str | Path], follow_remedies: bool) -> None:
    listing = place.run(*sim, "list").stdout
    expect(f"The files are under {place.folder}" in listing, f"sim's files are not those installed:\n{listing}")
    for scenario in (ROOT / "config" / "scenarios").glob("*.yaml"):
        expect(f"  {scenario.stem} " in listing, f"`sim list` lacks {scenario.stem}")
    result = json.loads(place.run(*sim, "run", "swarm", "--steps", "100", "--json", "--record", "recording").stdout)
    expect(result["steps"] == 100 and result["metrics"]["distance"] > 1, f"the swarm did not move: {result}")
    place.run(*sim, "new", "project")
    place.run(*sim, "check", "project/scenario.yaml")
    for name, arguments in {"ros": "ros swarm --duration 1", **EXTRAS}.items():
        refusal = place.refusal(*sim, *arguments.split())
        if not (remedy := re.search(r"[Rr]un `(.+?)`", refusal)):
            sys.exit(f"the lack of {name} has no remedy: {refusal}")
        command = shlex.split(remedy[1])
        expect(Path(command[0]).parent == place.folder / "env/bin", f"the remedy is for another Python: {refusal}")
        expect(name != "ros" or Path(command[1]).is_file(), f"the remedy's script is not installed: {refusal}")
        if follow_remedies:
            place.run(*command)
            place.run(*sim, *arguments.split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", metavar="WAY", help=f"{', '.join(WAYS)}; wheel if absent")
    parser.add_argument("--remedies", action="store_true", help="add ROS and each extra as sim advises, and use them")
    options = parser.parse_args()
    if unknown := [way for way in options.ways if way not in WAYS]:
        parser.error(f"there is no way '{unknown[0]}'. Choose from {', '.join(WAYS)}.")
    for way in options.ways or ["wheel"]:
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="sim-install-") as folder, private_domain() as domain:
            place = Place(Path(folder).resolve(), domain)
            try_out(place, WAYS[way](place), options.remedies)
        print(f"{way}: works ({time.monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
