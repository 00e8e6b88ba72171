"""How fast `sim test` runs ordinary Python nodes: `python -m benchmarks.lockstep`."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

TESTS = Path(__file__).resolve().parents[1] / "examples" / "tests"
SHORT, LONG = 10, 210  # simulated seconds


def wall_seconds(name: str, **changes: object) -> float:
    """Of the whole command, from its start to its end. Every seed must pass."""
    test = yaml.safe_load((TESTS / f"{name}.yaml").read_text())
    nodes = [each.replace("../", f"{TESTS.parent}/") if isinstance(each, str) else each for each in test["nodes"]]
    with tempfile.TemporaryDirectory() as folder:
        moved = [{"type": "metric", "name": "distance", "min": 0.1}]
        Path(folder, "t.yaml").write_text(yaml.safe_dump({**test, "nodes": nodes, "expect": moved, **changes}))
        started = time.monotonic()
        command = [sys.executable, "-m", "sim_node", "test", "t.yaml"]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - started


def main() -> None:
    # The first run may compile kernels.
    wall_seconds("drive_on_a_timer")
    for name in ("drive_on_a_timer", "stop_at_wall", "roam"):
        short, long = (wall_seconds(name, duration=seconds, seeds=[0], faults=[]) for seconds in (SHORT, LONG))
        print(f"{name}: {(LONG - SHORT) / (long - short):.1f} times real time", flush=True)
    print(f"drive_on_a_timer, 20 seeds of 6 s: {wall_seconds('drive_on_a_timer', seeds='0..19'):.1f} s")


if __name__ == "__main__":
    main()
