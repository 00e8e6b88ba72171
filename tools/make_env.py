"""Build .venv: on top of the sourced ROS 2, or else with the rclpy wheels. Standard library only."""

from __future__ import annotations

import fcntl
import hashlib
import importlib.metadata
import importlib.util
import os
import platform
import subprocess
import sys
from pathlib import Path

from add_ros import missing_for_wheels

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
# Written last, so that an interrupted run is never taken for a finished one.
FINISHED = VENV / "finished"
INPUTS = ("setup.py", "requirements/*.txt", "tools/make_env.py", "tools/generate_tf2_msgs.py", "tools/tf2_msgs/msg/*")


def ros_is_sourced() -> bool:
    return bool(os.environ.get("ROS_DISTRO") and os.environ.get("AMENT_PREFIX_PATH"))


def foundation() -> str:
    """What the environment stands on. When this changes it is built again from nothing."""
    ros = os.environ["ROS_DISTRO"] if ros_is_sourced() else "wheels"
    return f"{ros} {sys.base_prefix} {platform.python_version()} {ROOT}"


def inputs_digest() -> str:
    files = sorted(path for pattern in INPUTS for path in ROOT.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def missing_for_ros() -> list[str]:
    if importlib.util.find_spec("rclpy"):
        return []
    return [f"{sys.executable} cannot import rclpy. Run `make env PYTHON=/usr/bin/python3`."]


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


def system_pins() -> list[str]:
    """Hold pip to the libraries that ROS's own compiled modules were built against."""
    pins = []
    for name in ("numpy", "scipy", "setuptools"):
        try:
            pins.append(f"{name}=={importlib.metadata.version(name)}")
        except importlib.metadata.PackageNotFoundError:
            continue
    return pins


def install() -> None:
    pip = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    project = ("-r", "requirements/dev.txt", "-e", ".[all]")
    if ros_is_sourced():
        if importlib.util.find_spec("cv2"):
            os.environ["SIM_SYSTEM_OPENCV"] = "1"
        # Ubuntu 22.04's pip cannot install in place with a newer setuptools.
        run("updating pip", *pip, "pip>=23")
        run("installing sim on top of ROS 2", *pip, *system_pins(), *project)
    else:
        run("installing sim and the rclpy wheels", *pip, "-r", "requirements/ros-wheels.txt", *project)
        run("generating tf2_msgs", PYTHON, "tools/generate_tf2_msgs.py")
    run("checking", PYTHON, "-c", "import cv2, numba, pymunk, rclpy, tf2_msgs.msg")


def main() -> None:
    # Inherited from a parent in another wheel environment, it would skip this one's library set-up.
    os.environ.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
    wanted = [foundation(), inputs_digest()]
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        found = FINISHED.read_text().splitlines() if FINISHED.exists() and PYTHON.exists() else []
        if found == wanted:
            return
        check_machine()
        FINISHED.unlink(missing_ok=True)
        if found[:1] != wanted[:1]:
            on_ros = ["--system-site-packages"] if ros_is_sourced() else []
            run("creating .venv", sys.executable, "-m", "venv", "--clear", *on_ros, VENV)
        install()
        FINISHED.write_text("\n".join(wanted))


if __name__ == "__main__":
    if Path(sys.prefix).resolve() == VENV.resolve():
        # An activated .venv must not be asked to rebuild itself.
        base = Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info))
        os.execv(base, [str(base), *sys.argv])
    main()
