"""The step's speed through the public API, beside two peers: `python -m benchmarks.core [--plot F.png]`."""

from __future__ import annotations

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from benchmarks.measuring import SAMPLES, alone, peak_mebibytes, steps_per_second
from benchmarks.workloads import lidar, swarm
from sim_node import Simulation

# Quoted, not measured here: robot-steps per CPU second on a 2-core AMD EPYC in December 2026.
QUOTED_IR_SIM = 206
QUOTED_ARGOS = {"LIDAR 10": 8_880, "LIDAR 100": 8_030, "LIDAR 1,000": 4_590, "SWARM 10,000": 278_000}
# Taken before the timing starts, so that the robots have met the walls and each other.
SETTLING_STEPS = 100


class Case(NamedTuple):
    name: str
    scenario: dict[str, Any]
    target: int | None


def cases() -> list[Case]:
    listed = [
        Case(f"LIDAR {robots:,}", lidar(robots, physics), target)
        for robots, target in ((10, 90_000), (100, 160_000), (1000, 92_000))
        for physics in ("kinematic", "dynamic")
    ]
    listed += [Case("SWARM 10,000", swarm(10_000, "kinematic"), 2_800_000)]
    listed += [Case("SWARM 10,000", swarm(10_000, "dynamic"), 1_100_000)]
    listed += [Case(f"SWARM {robots:,}", swarm(robots, "kinematic"), None) for robots in (100_000, 1_000_000)]
    for name, file in (("depot", "navigation2/depot.yaml"), ("SLAM map", "mini_pupper/map.yaml")):
        if (SAMPLES / "nav2" / file).exists():
            listed.append(Case(f"LIDAR 100, {name}", lidar(100, "dynamic", str(SAMPLES / "nav2" / file)), 60_000))
        else:
            print(f"{name}: skipped, for want of {SAMPLES / 'nav2' / file}; set SIM_SAMPLES")
    return listed


def ours(scenario: dict[str, Any], seconds: float) -> tuple[float, float, float, int]:
    """Robot-steps per CPU second, mean range after the first step, mean speed, and peak MiB."""
    simulation = Simulation.load(scenario, seed=1, threads=1)
    robots = simulation.groups["robot"]
    simulation.step()
    mean_range = float(
        np.minimum(robots.read("scan"), scenario["groups"]["robot"]["sensors"]["scan"]["range_max"]).mean()
    )
    simulation.step(min(SETTLING_STEPS, 10_000_000 // len(robots)))
    rate = len(robots) * steps_per_second(simulation.step, seconds)
    return rate, mean_range, simulation.metrics()["mean_speed"], peak_mebibytes()


def peer(name: str, seconds: float) -> tuple[float, float, int]:
    from benchmarks import peers

    step = getattr(peers, name)(100)
    mean_range = float(step().mean())
    return 100 * steps_per_second(step, seconds), mean_range, peak_mebibytes()


def threads(seconds: float) -> str:
    one, two = (Simulation.load(lidar(1000, "kinematic"), seed=1, threads=count) for count in (1, 2))
    one.step(SETTLING_STEPS)
    two.step(SETTLING_STEPS)
    same = one.digest() == two.digest()
    # In turns, so that a busy neighbour on the host slows both alike.
    rates = [[steps_per_second(each.step, seconds / 10, time.perf_counter) for each in (one, two)] for _ in range(10)]
    gains = sorted(with_two / with_one for with_one, with_two in rates)
    idle = time.process_time()
    time.sleep(0.5)
    idle = (time.process_time() - idle) / 0.5
    return (
        f"Two threads on LIDAR 1,000: {np.median(gains):.2f}x in wall time ({gains[0]:.2f} to {gains[-1]:.2f}); "
        f"same digest: {same}; idle {idle:.1%} CPU"
    )


def large_map() -> str:
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((4000, 4000), np.float32), (0, 0), 6)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "caves.png")
        cv2.imwrite(str(path), np.where(noise > np.quantile(noise, 0.8), 0, 255).astype(np.uint8))
        started = time.perf_counter()
        simulation = Simulation.load(lidar(100, "dynamic", str(path)))
        simulation.step()
    segments = len(simulation.engine.world.map.walls.segments)
    return (
        f"A 4,000 x 4,000 pixel map of {segments:,} segments loads and steps in {time.perf_counter() - started:.1f} s"
    )


def start_up() -> str:
    def timed(*arguments: str, **variables: str) -> float:
        started, command = time.perf_counter(), [sys.executable, "-m", "sim_node", *arguments]
        subprocess.run(command, env={**os.environ, **variables}, capture_output=True, check=True)
        return time.perf_counter() - started

    run = ("run", "swarm", "--steps", "1")
    with tempfile.TemporaryDirectory() as cache:
        first, later = (timed(*run, NUMBA_CACHE_DIR=cache) for _ in range(2))
    return (
        f"One step of `swarm`: {first:.1f} s the first time, then {later:.1f} s. `sim --help`: {timed('--help'):.2f} s"
    )


def plot(rates: dict[tuple[str, str], float], peers: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 3.8), layout="constrained")
    axes = figure.subplots()
    series: dict[str, tuple[dict[str, Any], str]] = {
        "sim, kinematic": ({name: rates[name, "kinematic"] for name in QUOTED_ARGOS}, "#2563eb"),
        "sim, dynamic": ({name: rates[name, "dynamic"] for name in QUOTED_ARGOS}, "#93c5fd"),
        "ARGoS, tuned (quoted)": (dict(QUOTED_ARGOS), "#64748b"),
        **{label: ({"LIDAR 100": rate}, color) for (label, rate), color in zip(peers.items(), ("#f59e0b", "#e11d48"))},
    }
    for offset, (label, (values, color)) in enumerate(series.items()):
        places = [list(QUOTED_ARGOS).index(name) + 0.17 * (offset - 1) for name in values]
        axes.bar(places, list(values.values()), 0.16, label=label, color=color)
    axes.set(yscale="log", ylabel="robot-steps per CPU second", ylim=(100, 2e7))
    axes.set_xticks(range(len(QUOTED_ARGOS)), list(QUOTED_ARGOS))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=3, loc="upper left")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="of each of a case's three stretches")
    parser.add_argument("--plot", type=Path, help="draw the result here")
    options = parser.parse_args()

    peers = {}
    for label, name in (("pymunk loop", "pymunk_loop"), ("IR-SIM", "ir_sim")):
        if name == "ir_sim" and not importlib.util.find_spec("irsim"):
            print("IR-SIM: not installed, so the targets are not scaled; see benchmarks/requirements.txt")
            continue
        peers[label], mean_range, peak = alone(peer, name, options.seconds)
        print(f"{label} on LIDAR 100: {peers[label]:,.0f} robot-steps/s, mean range {mean_range:.2f} m, {peak} MiB")
    machine = peers.get("IR-SIM", QUOTED_IR_SIM) / QUOTED_IR_SIM
    print(f"Targets and ARGoS's quoted figures are scaled by {machine:.2f}, IR-SIM's rate over its quoted one.\n")

    print("| Workload | Physics | Robot-steps/s | Target | x ARGoS | Mean range m | Mean speed m/s | Peak MiB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    rates = {}
    for name, scenario, target in cases():
        rate, mean_range, speed, peak = alone(ours, scenario, options.seconds)
        rates[name, scenario["physics"]] = rate
        wanted = f"{target * machine:,.0f}{'' if rate >= target * machine else ' MISSED'}" if target else ""
        argos = f"{rate / (QUOTED_ARGOS[name] * machine):.0f}" if name in QUOTED_ARGOS else ""
        cells = (
            name,
            scenario["physics"],
            f"{round(rate, -3):,.0f}",
            wanted,
            argos,
            f"{mean_range:.2f}",
            f"{speed:.2f}",
        )
        print(f"| {' | '.join(cells)} | {peak} |", flush=True)
    ratios = ", ".join(f"{rates['LIDAR 100', 'dynamic'] / rate:,.0f}x {label}" for label, rate in peers.items())
    print(f"\nLIDAR 100, dynamic: {ratios}")
    growth = rates["SWARM 10,000", "kinematic"] / rates["SWARM 100,000", "kinematic"]
    print(f"A robot among 100,000 costs {growth:.2f}x one among 10,000")
    print(alone(threads, options.seconds), alone(large_map), start_up(), sep="\n")
    if options.plot:
        plot(rates, peers, options.plot)


if __name__ == "__main__":
    main()
