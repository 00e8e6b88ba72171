"""Print the path of a Python of a given version, as in `find_python.py 3.12`. Standard library only."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path


def _output(*command: str | Path) -> str:
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return "" if done.returncode else done.stdout.strip()


def _candidates(version: str) -> Iterator[Path]:
    name = f"python{version}"
    yield from (Path(folder, name) for folder in os.get_exec_path())
    if pyenv := _output("pyenv", "root"):
        yield from sorted(Path(pyenv).glob(f"versions/*/bin/{name}"))
    if found := _output("uv", "python", "find", version):
        yield Path(found)


def find_python(version: str) -> Path | None:
    """The interpreter itself, and not a virtual environment's link to it or a shim of pyenv's."""
    for candidate in _candidates(version):
        if prefix := _output(candidate, "-I", "-S", "-c", "import sys; print(sys.base_prefix)"):
            python = Path(prefix, "bin", f"python{version}")
            if python.exists():
                return python
    return None


def how_to_get(version: str) -> str:
    return f"Python {version} is not installed. Put python{version} on PATH, or install it with pyenv or uv."


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the path of a Python from PATH, pyenv or uv.")
    parser.add_argument("version", help="as in 3.12")
    version = parser.parse_args().version
    print(find_python(version) or sys.exit(how_to_get(version)))


if __name__ == "__main__":
    main()
