"""`navigate` for a large fleet, and beside IR-SIM's ORCA on a circle: `python -m benchmarks.navigation`."""

from __future__ import annotations

import importlib.util
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import yaml

from benchmarks.measuring import alone
from sim_node import Simulation

ROBOTS, CIRCLE, RADIUS, SPEED, STEP, TOLERANCE, LONGEST = 50, 5.0, 0.15, 1.0, 0.1, 0.2, 120.0
ANGLES = np.arange(ROBOTS) * math.tau / ROBOTS
PLACES = CIRCLE * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
# Takes one step, and returns every robot's (n, 2) place.
Stepper = Callable[[], np.ndarray]


def large_fleet(seconds: float = 120.0) -> str:
    """1,000 robots with random goals in a warehouse of 80 x 80 m, at the usual step of 0.02 s."""
    robots = {"count": 1000, "body": {"radius": 0.2}, "goals": "random", "controller": {"type": "navigate"}}
    world = {"map": {"generate": "warehouse", "size": [80, 80], "passage": 1.5}, "groups": {"robot": robots}}
    simulation = Simulation.load(world, threads=1)
    simulation.step(50)
    started = time.process_time()
    simulation.step(round(seconds / simulation.dt))
    speed, figures = seconds / (time.process_time() - started), simulation.metrics()
    work = f"{figures['arrivals']} arrivals, {figures['collisions']} collisions, {figures['mean_speed']:.2f} m/s"
    return f"1,000 navigating robots: {speed:.1f} times real time; {work}"


def ours(starts: np.ndarray, drive: str) -> Stepper:
    robots = {"poses": starts, "goals": -PLACES, "body": {"radius": RADIUS}, "drive": {"type": drive}}
    world_map = {"x_margin": [-2 * CIRCLE, 2 * CIRCLE], "y_margin": [-2 * CIRCLE, 2 * CIRCLE]}
    groups = {"robot": {**robots, "controller": {"type": "navigate", "speed": SPEED}}}
    simulation = Simulation.load({"map": world_map, "step": STEP, "groups": groups}, threads=1)

    def step() -> np.ndarray:
        simulation.step()
        return simulation.groups["robot"].pose2d[:, :2]

    return step


def ir_sim(starts: np.ndarray, drive: str) -> Stepper:
    import irsim

    robot = {
        "number": ROBOTS,
        "distribution": {"name": "manual"},
        "state": starts.tolist(),
        "goal": np.pad(-PLACES, ((0, 0), (0, 1))).tolist(),
        "goal_threshold": TOLERANCE,
        "kinematics": {"name": drive},
        "shape": {"name": "circle", "radius": RADIUS},
        "vel_min": [-SPEED, -SPEED if drive == "omni" else -6.0],
        "vel_max": [SPEED, SPEED if drive == "omni" else 6.0],
        "group_behavior": {"name": "orca", "neighborDist": 2.3, "timeHorizon": 1.0, "safe_radius": 0.025},
    }
    world = {"height": 4 * CIRCLE, "width": 4 * CIRCLE, "offset": [-2 * CIRCLE] * 2, "step_time": STEP}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "circle.yaml")
        path.write_text(yaml.safe_dump({"world": {**world, "collision_mode": "unobstructed"}, "robot": [robot]}))
        env = irsim.make(str(path), display=False, disable_all_plot=True, log_level="CRITICAL")

    def step() -> np.ndarray:
        env.step()
        return np.array([each.state[:2, 0] for each in env.robot_list])

    return step


def on_the_circle(build: Callable[[np.ndarray, str], Stepper], drive: str, seeds: int = 3) -> str:
    """Both are judged here, by the same rules: whoever has once been near its goal has arrived."""
    rows = []
    for seed in range(seeds):
        places = PLACES + np.random.default_rng(seed).normal(0, 0.02, PLACES.shape)
        step, cpu, steps = build(np.column_stack([places, ANGLES - math.pi]), drive), 0.0, 1
        arrived, touched = np.zeros((2, ROBOTS), bool)
        step()
        while not arrived.all() and steps * STEP < LONGEST:
            started, places = time.process_time(), step()
            cpu, steps = cpu + time.process_time() - started, steps + 1
            arrived |= np.hypot(*(places + PLACES).T) <= TOLERANCE
            touched |= (np.linalg.norm(places - places[:, None], axis=2) < 2 * RADIUS).sum(axis=1) > 1
        rows.append((arrived.mean(), touched.mean(), steps * STEP, 1000 * cpu / steps))
    arrivals, contacts, seconds, cost = np.mean(rows, axis=0)
    return f"{arrivals:.0%} | {contacts:.0%} | {seconds:.0f} | {cost:.2g}"


def main() -> None:
    print(alone(large_fleet), flush=True)
    cases = [("sim", ours, "differential"), ("sim", ours, "omnidirectional")]
    if importlib.util.find_spec("irsim") and importlib.util.find_spec("pyrvo"):
        cases += [("IR-SIM", ir_sim, "diff"), ("IR-SIM", ir_sim, "omni")]
    else:
        print("IR-SIM or pyrvo: not installed, so it is left out; see benchmarks/requirements.txt")
    print("| Simulator | Drive | Arrive | Touch another | Seconds | CPU ms a step |\n|---|---|--:|--:|--:|--:|")
    for name, build, drive in cases:
        print(f"| {name} | {drive} | {alone(on_the_circle, build, drive)} |", flush=True)


if __name__ == "__main__":
    main()
