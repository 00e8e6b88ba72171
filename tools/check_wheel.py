"""Install sim as a user would, in a new environment outside the checkout, and try it there."""

from __future__ import annotations

import argparse
import json
import re
import shlex
import shutil
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

from scratch import EXTRAS, ROOT, CheckFailed, ScratchFolder, expect

from sim_node.ros.dds.domains import private_domain

# The folders whose every file a wheel must hold.
SHIPPED = ("config", "launch", "maps", "sim_node")


def refusal(place: ScratchFolder, *command: str | Path) -> str:
    """The one line with which a command says what it lacks."""
    lines = place.run(*command, status=2).stderr.splitlines()
    expect(len(lines) == 1, f"a refusal is one line, not {lines}")
    return lines[0]


def environment(place: ScratchFolder, name: str, *packages: str | Path) -> Path:
    """Returns its folder of executables."""
    place.run(sys.executable, "-m", "venv", name)
    place.run(place.folder / name / "bin/python", "-m", "pip", "install", "--no-compile", *packages)
    return place.folder / name / "bin"


def from_wheel(place: ScratchFolder) -> list[str | Path]:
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
    return [environment(place, "env", wheel) / "sim"]


def from_sdist(place: ScratchFolder) -> list[str | Path]:
    source = place.copy_source("source")
    place.run(sys.executable, "-m", "build", "--sdist", "--outdir", "dist", source)
    shutil.rmtree(source)
    return [environment(place, "env", *place.folder.glob("dist/*.tar.gz")) / "sim"]


def from_git(place: ScratchFolder) -> list[str | Path]:
    """What is committed."""
    return [environment(place, "env", f"git+{ROOT.as_uri()}") / "sim"]


def from_colcon(place: ScratchFolder, *options: str) -> list[str | Path]:
    """As with ROS's own colcon, the Python that builds has none of sim's dependencies; an active environment has."""
    source = place.copy_source("src/sim")
    colcon = environment(place, "system", "colcon-common-extensions") / "colcon"
    place.run(colcon, "build", "--base-paths", "src", *options)
    for file in ("ament_index/resource_index/packages/sim", "sim/package.xml", "sim/launch/swarm.launch.py"):
        expect((place.folder / "install/sim/share" / file).is_file(), f"colcon did not install share/{file}")
    sourced = ["bash", "-c", 'source install/setup.bash && exec "$@"', "bash"]
    world = place.folder / "install/sim/lib/sim/world"
    expect("make env" in refusal(place, *sourced, world), "missing dependencies are not explained")
    active = environment(place, "env", place.copy_source("copy"))
    place.run(active / "python", "-m", "pip", "uninstall", "--yes", "sim")
    place.variables["VIRTUAL_ENV"] = str(active.parent)
    if not options:
        shutil.rmtree(source)
    return [*sourced, world.with_name("sim")]


WAYS: dict[str, Callable[[ScratchFolder], list[str | Path]]] = {
    "wheel": from_wheel,
    "sdist": from_sdist,
    "git": from_git,
    "colcon": from_colcon,
    "symlink": lambda place: from_colcon(place, "--symlink-install"),
}


def try_out(place: ScratchFolder, sim: list[str | Path], follow_remedies: bool) -> None:
    listing = place.run(*sim, "list").stdout
    expect(f"The files are under {place.folder}" in listing, f"sim's files are not those installed:\n{listing}")
    for scenario in (ROOT / "config" / "scenarios").glob("*.yaml"):
        expect(f"  {scenario.stem} " in listing, f"`sim list` lacks {scenario.stem}")
    result = json.loads(place.run(*sim, "run", "swarm", "--steps", "100", "--json", "--record", "recording").stdout)
    expect(result["steps"] == 100 and result["metrics"]["distance"] > 1, f"the swarm did not move: {result}")
    place.run(*sim, "new", "project", "--template", "ros")
    expect((place.folder / "project/.github/workflows/test.yml").is_file(), "the template lacks its workflow")
    place.run(*sim, "check", "project/scenario.yaml")
    for name, arguments in {"ros": "ros swarm --duration 1", **EXTRAS}.items():
        line = refusal(place, *sim, *arguments.split())
        if not (remedy := re.search(r"[Rr]un `(.+?)`", line)):
            raise CheckFailed(f"the lack of {name} has no remedy: {line}")
        command = shlex.split(remedy[1])
        expect(Path(command[0]).parent == place.folder / "env/bin", f"the remedy is for another Python: {line}")
        expect(name != "ros" or Path(command[1]).is_file(), f"the remedy's script is not installed: {line}")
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
            place = ScratchFolder(Path(folder).resolve(), domain)
            try:
                try_out(place, WAYS[way](place), options.remedies)
            except CheckFailed as failure:
                sys.exit(str(failure))
        print(f"{way}: works ({time.monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
