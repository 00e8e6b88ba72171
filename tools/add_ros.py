"""Add the rclpy wheels and tf2_msgs to the virtual environment that runs this. Standard library only."""

from __future__ import annotations

import argparse
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WHEELS = {"jazzy": "requirements/ros-wheels.txt", "kilted": "requirements/ros-wheels-kilted.txt"}


def missing_for_wheels() -> list[str]:
    missing = []
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        missing.append(
            f"The rclpy wheels need x86_64 Linux, and this is {platform.machine()} "
            f"{platform.system()}. Source a ROS 2 install, or `pip install .` to work without ROS."
        )
    if sys.version_info >= (3, 15):
        missing.append("The rclpy wheels need Python 3.10 to 3.14, as in `make env PYTHON=python3.12`.")
    if not (shutil.which(os.environ.get("CXX", "c++")) and shutil.which(os.environ.get("CC", "cc"))):
        missing.append("Generating tf2_msgs needs a C++ compiler: `sudo apt install g++`.")
    if not Path(sysconfig.get_paths()["include"], "Python.h").exists():
        missing.append("Generating tf2_msgs needs Python's headers: `sudo apt install python3-dev`.")
    return missing


def main() -> None:
    parser = argparse.ArgumentParser(description="Add ROS 2's rclpy wheels and tf2_msgs to this virtual environment.")
    parser.add_argument("--distro", choices=WHEELS, default="jazzy", help="jazzy if absent")
    requirements = ROOT / WHEELS[parser.parse_args().distro]
    missing = missing_for_wheels()
    if sys.prefix == sys.base_prefix:
        missing.append(
            "The rclpy wheels change how their Python starts, so they need an environment of their own. "
            "Make one with `python3 -m venv`, and install sim in it."
        )
    if missing:
        sys.exit("\n".join(missing))
    # Inherited from a parent in another wheel environment, it would skip this one's library set-up.
    os.environ.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
    has_pip = importlib.util.find_spec("pip")
    pip = [sys.executable, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "--python", sys.executable]
    steps = {
        "installing the rclpy wheels": [*pip, "--quiet", "-r", str(requirements)],
        "generating tf2_msgs": [sys.executable, str(ROOT / "tools" / "generate_tf2_msgs.py")],
    }
    for what, command in steps.items():
        print(what, flush=True)
        if not shutil.which(command[0]):
            sys.exit(f"This environment has no pip. Run `{sys.executable} -m ensurepip`, and then this again.")
        if subprocess.run(command, check=False).returncode:
            sys.exit(f"{what} failed. Mend the cause above and run it again.")


if __name__ == "__main__":
    main()
