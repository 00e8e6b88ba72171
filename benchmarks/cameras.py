"""Frames a CPU second on Nav2's depot with 20 robots in it: `python -m benchmarks.cameras`."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from benchmarks.measuring import SAMPLES, alone
from benchmarks.workloads import lidar
from sim_node import Simulation

ROBOTS, DEPOT = 20, SAMPLES / "nav2/navigation2/depot.yaml"
SETTLING_STEPS, SECONDS = 300, 3.0


def frames_per_second(sensors: dict[str, Any]) -> tuple[float, float, float]:
    """A frame is one reading of all these sensors. Without and with its share of the step, and the mean depth in m."""
    scenario = lidar(ROBOTS, "dynamic", str(DEPOT))
    scenario["groups"]["robot"]["sensors"] |= sensors
    simulation = Simulation.load(scenario, seed=1, threads=1)
    robots, steps, reading = simulation.groups["robot"], 0, 0.0
    simulation.step(SETTLING_STEPS)
    depth = [robots.read(name) for name in sensors][-1]
    started = time.process_time()
    while (elapsed := time.process_time() - started) < SECONDS:
        simulation.step()
        stepped = time.process_time()
        for name in sensors:
            robots.read(name)
        steps, reading = steps + 1, reading + time.process_time() - stepped
    return ROBOTS * steps / reading, ROBOTS * steps / elapsed, float(depth[np.isfinite(depth)].mean())


def pair(resolution: list[int], pitch: float = 0.0) -> dict[str, Any]:
    shared = {"resolution": resolution, "height": 0.25, "pitch": pitch}
    return {"camera": {"type": "camera", **shared}, "depth": {"type": "depth_camera", **shared}}


def main() -> None:
    if not DEPOT.exists():
        raise SystemExit(f"needs {DEPOT}; set SIM_SAMPLES")
    cases = {
        "Colour and depth, 64 x 48": pair([64, 48]),
        "Colour and depth, 320 x 240": pair([320, 240]),
        "The same, looking down by 0.3 rad": pair([320, 240], 0.3),
        "3D lidar, 16 x 1,024": {"points": {"type": "lidar3d", "beams": 1024, "height": 0.25}},
    }
    print("| Sensors | Frames per CPU s | With the step | Mean reading m |\n|---|--:|--:|--:|")
    for name, sensors in cases.items():
        *rates, mean = alone(frames_per_second, sensors)
        print(f"| {name}", *(f"{float(f'{rate:.2g}'):,.0f}" for rate in rates), f"{mean:.2f} |", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
