"""Build .venv: on top of the sourced ROS 2, or else with the rclpy wheels. Standard library only."""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import importlib.util
import os
import platform
import subprocess
import sys
from pathlib import Path

from add_ros import WHEELS, missing_for_wheels

ROOT = Path(__file__).resolve().parents[1]
INPUTS = ("setup.py", "requirements/*.txt", "tools/make_env.py", "tools/generate_tf2_msgs.py", "tools/tf2_msgs/msg/*")


def ros_is_sourced() -> bool:
    return bool(os.environ.get("ROS_DISTRO") and os.environ.get("AMENT_PREFIX_PATH"))


def foundation(wheels: str) -> str:
    """What the environment stands on. When this changes it is built again from nothing."""
    ros = os.environ["ROS_DISTRO"] if ros_is_sourced() else "wheels" if wheels == "jazzy" else f"{wheels}-wheels"
    return f"{ros} {sys.base_prefix} {platform.python_version()} {ROOT}"


def inputs_digest() -> str:
    files = sorted(path for pattern in INPUTS for path in ROOT.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def missing_for_ros() -> list[str]:
    # Any Python finds a sourced rclpy, but only the one that it was built for can load it.
    done = subprocess.run([sys.executable, "-c", "import rclpy.node"], capture_output=True, text=True, check=False)
    if not done.returncode:
        return []
    reason = next((line for line in reversed(done.stderr.splitlines()) if "Error: " in line), "it crashed")
    return [f"{sys.executable} cannot import rclpy ({reason}). Run `make env PYTHON=/usr/bin/python3`."]


def check_machine() -> None:
    missing = missing_for_ros() if ros_is_sourced() else missing_for_wheels()
    if sys.version_info < (3, 10):  # noqa: UP036 - this script runs on whatever python3 is
        missing.append("sim needs Python 3.10 or later: `make env PYTHON=python3.12`.")
    if not importlib.util.find_spec("ensurepip"):
        missing.append("Python cannot make environments: `sudo apt install python3-venv`.")
    if missing:
        sys.exit("\n".join(f"make env: {line}" for line in missing))


def run(what: str, *command: str | Path) -> None:
    print(f"make env: {what}", flush=True)
    if subprocess.run(command, cwd=ROOT, check=False).returncode:
        sys.exit(f"make env: {what} failed. Mend the cause above and run it again.")


def install(python: Path, wheels: str) -> None:
    pip = (python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    tools = ("-r", "requirements/dev.txt")
    if ros_is_sourced():
        # Ubuntu 22.04's pip cannot install in place with a newer setuptools.
        run("updating pip", *pip, "pip>=23")
        # setup.py keeps the system's NumPy and OpenCV, and its test extra is a pytest that ROS's plug-ins accept.
        run("installing sim on top of ROS 2", *pip, *tools, "-e", ".[all,test]")
    else:
        run("installing sim and the rclpy wheels", *pip, "-r", WHEELS[wheels], *tools, "-e", ".[all]")
        run("generating tf2_msgs", python, "tools/generate_tf2_msgs.py")
    run("checking", python, "-c", "import cv2, numba, pymunk, rclpy, tf2_msgs.msg")


def build(folder: Path, wheels: str) -> None:
    python = folder / "bin" / "python"
    # Written last, so that an interrupted run is never taken for a finished one.
    finished = folder / "finished"
    wanted = [foundation(wheels), inputs_digest()]
    found = finished.read_text().splitlines() if finished.exists() and python.exists() else []
    if found == wanted:
        return
    check_machine()
    finished.unlink(missing_ok=True)
    if found[:1] != wanted[:1]:
        on_ros = ["--system-site-packages"] if ros_is_sourced() else []
        run(f"creating {folder.name}", sys.executable, "-m", "venv", "--clear", *on_ros, folder)
    install(python, wheels)
    finished.write_text("\n".join(wanted))


def compile_kernels(folder: Path) -> None:
    kernels = sorted(ROOT.glob("sim_node/engine/kernels/**/*.py"))
    wanted = hashlib.sha256(b"".join(path.read_bytes() for path in (folder / "finished", *kernels))).hexdigest()
    if not (stamp := folder / "compiled").exists() or stamp.read_text() != wanted:
        run("compiling the common kernels", folder / "bin" / "python", "tools/compile_kernels.py")
        stamp.write_text(wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description="Build an environment with sim, ROS 2 and the tools for development.")
    parser.add_argument("--wheels", choices=WHEELS, help="which rclpy wheels; jazzy if absent, unless ROS 2 is sourced")
    parser.add_argument("--folder", type=Path, help="where to build it; .venv if absent")
    options = parser.parse_args()
    folder = options.folder.absolute() if options.folder else ROOT / ".venv"
    if options.wheels and ros_is_sourced():
        parser.error(f"the sourced ROS 2 would hide the {options.wheels} wheels. Use a terminal without it.")
    if options.folder and any(folder.glob("*")) and not (folder / "pyvenv.cfg").exists():
        parser.error(f"{folder} is not a virtual environment, and would be emptied. Name a new folder.")
    if Path(sys.prefix).resolve() == folder.resolve():
        # An activated environment must not be asked to rebuild itself.
        base = Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info))
        os.execv(base, [str(base), *sys.argv])
    # Inherited from a parent in another wheel environment, it would skip this one's library set-up.
    os.environ.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        build(folder, options.wheels or "jazzy")
        compile_kernels(folder)


if __name__ == "__main__":
    main()
