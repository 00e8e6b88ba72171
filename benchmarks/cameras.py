"""Frames a CPU second on Nav2's depot with 20 robots in it: `python -m benchmarks.cameras`."""

from __future__ import annotations

from typing import Any

import numpy as np

from benchmarks.measuring import SAMPLES, alone, steps_per_second
from benchmarks.workloads import lidar
from sim_node import Simulation

ROBOTS, DEPOT = 20, SAMPLES / "nav2/navigation2/depot.yaml"


def frames_per_second(sensors: dict[str, Any]) -> tuple[float, float]:
    """Each frame is one reading of all these sensors, with its share of the step. Also the mean depth in metres."""
    scenario = lidar(ROBOTS, "dynamic", str(DEPOT))
    scenario["groups"]["robot"]["sensors"] |= sensors
    simulation = Simulation.load(scenario, seed=1, threads=1)
    robots = simulation.groups["robot"]

    def step() -> list[np.ndarray]:
        simulation.step()
        return [robots.read(name) for name in sensors]

    for _ in range(300):
        depth = step()[-1]
    return ROBOTS * steps_per_second(step, 1.5), float(depth[np.isfinite(depth)].mean())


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
    print("| Sensors | Frames per CPU s | Mean reading m |\n|---|--:|--:|")
    for name, sensors in cases.items():
        rate, mean = alone(frames_per_second, sensors)
        print(f"| {name} | {float(f'{rate:.2g}'):,.0f} | {mean:.2f} |", flush=True)


if __name__ == "__main__":
    main()
