"""Generate tf2_msgs into the running environment, for which PyPI has no wheel."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy

PREFIX = Path(sys.prefix)


def repoint_include_folders() -> None:
    """The wheels' CMake files name the Python and NumPy headers of the machine that built them."""
    folders = {
        r'/[^";]*/numpy/_?core/include': numpy.get_include(),
        r'/[^";]*/include/python3\.\d+': sysconfig.get_paths()["include"],
    }
    for path in PREFIX.glob("share/*/cmake/*generator_py*.cmake"):
        text = path.read_text()
        for foreign, local in folders.items():
            text = re.sub(rf'(?<=[";]){foreign}', local, text)
        path.unlink()  # uv installs hard links to its cache, which other environments share
        path.write_text(text)


def build(source: Path, scratch: Path) -> None:
    """Build the interface package in `source` and install it into this environment."""
    environment = {
        **os.environ,
        "PATH": f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "AMENT_PREFIX_PATH": str(PREFIX),
    }
    configure = [
        *("cmake", "-G", "Ninja", "-S", str(source), "-B", str(scratch)),
        f"-DCMAKE_INSTALL_PREFIX={PREFIX}",
        f"-DCMAKE_PREFIX_PATH={PREFIX}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DCMAKE_INSTALL_LIBDIR=lib",
        "-DBUILD_TESTING=OFF",
    ]
    for command in (configure, ["cmake", "--build", str(scratch), "--target", "install"]):
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr}\nGenerating {source.name} failed; see above.")


def main() -> None:
    repoint_include_folders()
    with tempfile.TemporaryDirectory() as scratch:
        source = shutil.copytree(Path(__file__).with_name("tf2_msgs"), Path(scratch, "tf2_msgs"))
        # Stored under another name, so that rosdep and colcon never take it for the real package.
        (source / "package.xml.in").rename(source / "package.xml")
        build(source, Path(scratch, "build"))


if __name__ == "__main__":
    main()
