"""Build a stand-in for an Ubuntu release with ROS 2: a system Python with apt's versions, and a ROS to source."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from add_ros import WHEELS
from scratch import ROOT, ScratchFolder


@dataclass(frozen=True)
class Release:
    name: str
    python: str
    wheels: str  # PyPI has no rclpy of Humble or Lyrical, so those get the nearest

    @property
    def requirements(self) -> Path:
        return ROOT / "requirements" / "ubuntu" / f"{self.name}.txt"

    def pin(self, package: str) -> str:
        return next(line for line in self.requirements.read_text().splitlines() if line.startswith(f"{package}=="))


RELEASES = {
    release.name: release
    for release in (
        Release("22.04", python="3.10", wheels="jazzy"),
        Release("24.04", python="3.12", wheels="jazzy"),
        Release("26.04", python="3.14", wheels="kilted"),
    )
}


@dataclass(frozen=True)
class StandIn:
    release: Release
    usr: Path  # like /usr
    ros: Path  # like /opt/ros/jazzy

    @property
    def python(self) -> Path:
        return self.usr / "bin" / "python3"

    @property
    def path(self) -> str:
        """A PATH on which `python3`, `colcon` and `pytest` are the stand-in's."""
        return os.pathsep.join([str(self.usr / "local/bin"), str(self.usr / "bin"), os.environ["PATH"]])


def build_stand_in(release: Release, python: Path, scratch: ScratchFolder) -> StandIn:
    """One that was built in this folder from the same requirements is used again."""
    system = StandIn(release, scratch.folder / "usr", scratch.folder / "opt" / "ros" / release.wheels)
    finished = scratch.folder / "finished"
    inputs = f"{python}\n{release.requirements.read_text()}{(ROOT / WHEELS[release.wheels]).read_text()}"
    if not finished.exists() or finished.read_text() != inputs:
        shutil.rmtree(scratch.folder)
        copy_python(python, system.usr)
        _install_system_packages(system, scratch)
        _install_ros(system, scratch)
        finished.write_text(inputs)
    return system


def copy_python(python: Path, prefix: Path) -> Path:
    """Returns a `python3` with no packages. Unlike a virtual environment, it can lend packages to one made from it."""
    original, name = python.parents[1], python.name
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib" / name).mkdir(parents=True)
    # Python takes its prefix from where its executable really is, so that is a copy, and the rest are links.
    shutil.copy(python, prefix / "bin" / name)
    (prefix / "bin/python3").symlink_to(name)
    (prefix / "include").symlink_to(original / "include")
    for entry in [*(original / "lib" / name).iterdir(), *(original / "lib").glob("lib*.so*")]:
        if entry.name not in ("site-packages", "dist-packages", "EXTERNALLY-MANAGED"):
            (prefix / entry.relative_to(original)).symlink_to(entry)
    return prefix / "bin/python3"


def _install(python: Path, scratch: ScratchFolder, *arguments: str | Path) -> None:
    """uv takes seconds where pip takes minutes. The installs that are checked use pip."""
    uv = (sys.executable, "-m", "uv", "pip", "install", "--quiet", "--link-mode", "copy")
    scratch.run(*uv, "--python", python, *arguments)


def _install_system_packages(system: StandIn, scratch: ScratchFolder) -> None:
    _install(system.python, scratch, *map(system.release.pin, ("setuptools", "wheel")))
    # PyYAML 5.4 has no wheel for Python 3.10, and does not build with today's tools.
    _install(system.python, scratch, "--no-build-isolation", "-r", system.release.requirements)
    # apt's OpenCV is unknown to pip.
    (metadata,) = system.usr.glob("**/*-packages/opencv_python_headless-*.dist-info")
    shutil.rmtree(metadata)


def _install_ros(system: StandIn, scratch: ScratchFolder) -> None:
    """As with a distribution's packages, rclpy is found only through the variables that setup.bash sets."""
    scratch.run(system.python, "-m", "venv", "--system-site-packages", "--without-pip", system.ros)
    # The list is complete. Resolving it would put a second NumPy in front of the system's.
    _install(system.ros / "bin/python", scratch, "--no-deps", "-r", ROOT / WHEELS[system.release.wheels])
    scratch.run(system.ros / "bin/python", ROOT / "tools/generate_tf2_msgs.py")
    (packages,) = system.ros.glob("lib/python3*/site-packages")
    _add_pytest_plugin(packages)
    variables = {
        "ROS_DISTRO": system.release.wheels,
        "AMENT_PREFIX_PATH": str(system.ros),
        "PYTHONPATH": str(packages),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, [system.ros / "lib", *packages.glob("ros_*.libs")])),
    }
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()]
    (system.ros / "setup.bash").write_text("".join(lines))


def _add_pytest_plugin(packages: Path) -> None:
    """launch_testing has no wheel. This plug-in takes the same hook argument, `path`, which pytest 9.1 removed."""
    (packages / "legacy_path_hook.py").write_text("def pytest_pycollect_makemodule(path, parent):\n    return None\n")
    metadata = packages / "legacy_path_hook-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: legacy-path-hook\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[pytest11]\nlegacy_path_hook = legacy_path_hook\n")
