"""Evolution, crowds and fish: `python -m benchmarks.worlds`. Times are CPU seconds on one thread."""

from __future__ import annotations

import math
import time

from rich.progress import track

from benchmarks.measuring import SAMPLES, steps_per_second
from sim_node import Simulation

MEDEA = SAMPLES / "roborobo/roborobo3/config/template_medea.properties"
PEOPLE_PER_SQUARE_METRE = 0.3


def medea() -> str:
    if not MEDEA.exists():
        return f"mEDEA: skipped, for want of {MEDEA}; set SIM_SAMPLES"
    simulation = Simulation.load(MEDEA, threads=1)
    simulation.step()
    started = time.process_time()
    for _ in track(range(80_399), "mEDEA", transient=True):
        simulation.step()
    elapsed, metrics = time.process_time() - started, simulation.metrics()
    return f"mEDEA, 200 robots, 80,400 steps: {elapsed:.1f} s; {metrics['active']} active, meeting {metrics['met']:.1f}"


def crowd(people: int) -> str:
    side = math.sqrt(people / PEOPLE_PER_SQUARE_METRE)
    group = {"profile": "pedestrian", "count": people, "drive": {"zones": ["plaza"]}}
    world = {"map": {"x_margin": [0, side], "y_margin": [0, side]}, "zones": {"plaza": {"box": [0, 0, side, side]}}}
    simulation = Simulation.load({**world, "step": 0.1, "groups": {"people": group}}, threads=1)
    simulation.step(50)
    rate = steps_per_second(simulation.step, 1.0)
    return f"{people:,} pedestrians: {rate * simulation.dt:.1f}x real time, {1e6 / rate / people:.1f} us each a step"


def fish(count: int) -> str:
    length, width, depth = (size * (count / 10) ** (1 / 3) for size in (1.78, 1.78, 1.17))
    group = {"count": count, "zone": None, "z": [0, depth], "sensors": {"neighbours": {"slots": 500}}}
    world = {"include": ["fish_dispersion"], "tank": {"box": [length, width, depth]}, "groups": {"fish": group}}
    simulation = Simulation.load(world, threads=1)
    simulation.step(200)
    rate = steps_per_second(simulation.step, 1.0)
    seen = (simulation.groups["fish"].read("neighbours")[:, :, 4] >= 0).sum(axis=1)
    return f"{count:,} fish: {rate * simulation.dt:.1f}x real time; each sees {seen.mean():.0f}, at most {seen.max()}"


if __name__ == "__main__":
    print(medea(), *map(crowd, (500, 5000, 20_000)), fish(1000), sep="\n")
