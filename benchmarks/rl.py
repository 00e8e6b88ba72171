"""Environment steps per CPU second on the task of sim/Navigate-v0, beside VMAS and IR-SIM.

All have the same walls, one differential robot, 72 beams of 3.5 m read once for each action of two 0.1 s steps,
a goal, a reward, and a reset on arrival, on collision and after 300 actions. Each runs on one thread.
"""

from __future__ import annotations

import argparse
import importlib.metadata
import importlib.util
import itertools
import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import yaml

from benchmarks.measuring import alone, steps_per_second
from sim_node.rl import SimEnv, SimVectorEnv
from sim_node.scenario.compile import load_scenario

TASK = "sim/Navigate-v0"
BEAMS, REACH, RADIUS, LIMITS, STEP, TICKS, LONGEST, ARRIVED = 72, 3.5, 0.1, (0.22, 2.84), 0.1, 2, 300, 0.2
VARIED = {"noise": [0, 0.02], "limits": [0.8, 1], "delay": [0, 0.2]}

# Takes actions (worlds, 2) from -1 to 1. Returns the ranges (worlds, beams) in m, and how many episodes ended.
Stepper = Callable[[np.ndarray], tuple[Any, int]]


def native(worlds: int, **settings: Any) -> Stepper:
    env = SimVectorEnv(TASK, worlds, **settings)
    env.reset(seed=0)

    def step(actions: np.ndarray) -> tuple[Any, int]:
        observed, _, terminated, truncated, _ = env.step(actions)
        return np.asarray(observed)[:, :BEAMS] * REACH, int(np.sum(terminated | truncated))

    return step


def randomised(worlds: int) -> Stepper:
    return native(worlds, randomize=VARIED)


def single(worlds: int) -> Stepper:
    env = gymnasium.make(TASK)
    env.reset(seed=0)

    def step(actions: np.ndarray) -> tuple[Any, int]:
        observed, _, terminated, truncated, _ = env.step(actions[0])
        if terminated or truncated:
            env.reset()
        return observed[None, :BEAMS] * REACH, int(terminated or truncated)

    return step


def _episodes() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Our starts and goals, drawn beforehand so that the peers get them for nothing."""
    env = SimEnv(TASK)
    return itertools.cycle([(info["pose"], info["goal"]) for _, info in (env.reset(seed=k) for k in range(512))])


def vmas_worlds(worlds: int) -> Stepper:
    import torch
    import vmas
    from vmas.simulator import core, sensors
    from vmas.simulator.dynamics.diff_drive import DiffDrive
    from vmas.simulator.scenario import BaseScenario

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    episodes, segments = _episodes(), load_scenario("navigate").map.walls.segments
    goals, steps = torch.zeros(worlds, 2), torch.zeros(worlds)

    class Navigate(BaseScenario):
        def make_world(self, batch_dim: int, device: Any, **_: Any) -> Any:
            # An action is one step of 0.2 s in two substeps, so that the lidar is read once, as ours is.
            world = core.World(batch_dim, device, dt=TICKS * STEP, substeps=TICKS, drag=0)
            lidar = sensors.Lidar(world, n_rays=BEAMS, max_range=REACH)
            drive = {"dynamics": DiffDrive(world), "u_multiplier": list(LIMITS)}
            world.add_agent(core.Agent("robot", shape=core.Sphere(RADIUS), sensors=[lidar], **drive))
            for k, (ax, ay, bx, by) in enumerate(segments.tolist()):
                world.add_landmark(core.Landmark(f"wall {k}", core.Line(math.hypot(bx - ax, by - ay)), collide=True))
            return world

        def reset_world_at(self, env_index: int | None = None) -> None:
            for wall, (ax, ay, bx, by) in zip(self.world.landmarks if env_index is None else (), segments.tolist()):
                wall.set_pos(torch.tensor([(ax + bx) / 2, (ay + by) / 2]), None)
                wall.set_rot(torch.tensor([math.atan2(by - ay, bx - ax)]), None)
            for index in range(worlds) if env_index is None else [env_index]:
                pose, goal = (torch.tensor(each, dtype=torch.float32) for each in next(episodes))
                self.world.agents[0].set_pos(pose[:2], index)
                self.world.agents[0].set_rot(pose[2:], index)
                self.world.agents[0].set_vel(torch.zeros(2), index)
                goals[index], steps[index] = goal, 0

        def observation(self, agent: Any) -> Any:
            return torch.cat([agent.sensors[0].measure(), goals - agent.state.pos, agent.state.vel], dim=1)

        def reward(self, agent: Any) -> Any:
            return -(goals - agent.state.pos).norm(dim=1)

    env = vmas.make_env(Navigate(), worlds, seed=0)

    def step(actions: np.ndarray) -> tuple[Any, int]:
        (observed,), (reward,), _, _ = env.step([torch.tensor(actions, dtype=torch.float32)])
        steps.add_(1)
        # The lidar tells of collisions, which is quicker than asking VMAS about every wall.
        done = (observed[:, :BEAMS].amin(dim=1) < RADIUS + 0.01) | (reward > -ARRIVED) | (steps >= LONGEST)
        for index in done.nonzero()[:, 0].tolist():
            # Not `env.reset_at`, which would move the walls and cast every world's rays again.
            env.scenario.reset_world_at(index)
        return observed[:, :BEAMS].numpy(), int(done.sum())

    return step


def ir_sim(worlds: int) -> Stepper:
    import irsim

    episodes, steps = _episodes(), 0
    lidar = {"name": "lidar2d", "range_max": REACH, "angle_range": math.tau - math.tau / BEAMS, "number": BEAMS}
    robot = {
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": RADIUS},
        "vel_min": [-limit for limit in LIMITS],
        "vel_max": list(LIMITS),
        "goal_threshold": ARRIVED,
        "sensors": [lidar],
    }
    edge = {"name": "linestring", "vertices": [[0, 0], [8, 0], [8, 8], [0, 8], [0, 0]]}
    drawn = load_scenario("navigate").description.data["map"]["obstacles"]
    polygons = [{"name": "polygon", "vertices": each} for each in drawn]
    obstacles = [{"shape": shape, "state": [0, 0, 0]} for shape in (edge, *polygons)]
    # It reads its lidar on every step, so it takes one of 0.2 s for each action.
    world = {"world": {"height": 8, "width": 8, "step_time": TICKS * STEP}, "robot": [robot], "obstacle": obstacles}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "navigate.yaml")
        path.write_text(yaml.safe_dump(world))
        env = irsim.make(str(path), display=False, disable_all_plot=True, log_level="CRITICAL")

    def restart() -> None:
        pose, goal = next(episodes)
        env.robot.reset()
        env.robot.set_state(pose.tolist())
        env.robot.set_goal([*goal.tolist(), 0])

    def step(actions: np.ndarray) -> tuple[Any, int]:
        nonlocal steps
        env.step((actions[0] * LIMITS)[:, None])
        ranges, steps = np.array(env.robot.lidar.range_data)[None], steps + 1
        if done := env.robot.collision or env.robot.arrive or steps >= LONGEST:
            steps = 0
            restart()
        return ranges, int(done)

    restart()
    return step


def measure(build: Callable[[int], Stepper], worlds: int, seconds: float) -> tuple[float, float, float]:
    """Steps per CPU second, the mean range in m, and the steps for each episode that ended."""
    step, rng = build(worlds), np.random.default_rng(0)
    counts = np.zeros(3)

    def once() -> None:
        # Forward at random, which ends episodes about as often as a trained policy does.
        ranges, ended = step(rng.uniform((0, -1), (1, 1), (worlds, 2)))
        counts[:] += 1, ranges.mean(), ended

    # The first episodes all begin together, and kernels may have to be compiled.
    for _ in range(100):
        once()
    counts[:] = 0
    rate = worlds * steps_per_second(once, seconds)
    return rate, counts[1] / counts[0], worlds * counts[0] / max(counts[2], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3.0, help="of each of a case's three stretches")
    options = parser.parse_args()

    cases: list[tuple[str, Callable[[int], Stepper], int]] = [
        ("sim, native", native, 256),
        ("sim, native, randomised", randomised, 256),
        ("sim, native", native, 4096),
        ("sim, single", single, 1),
    ]
    build: Callable[[int], Stepper]
    for label, module, package, build, worlds in (
        ("VMAS", "vmas", "vmas", vmas_worlds, 256),
        ("IR-SIM", "irsim", "ir-sim", ir_sim, 1),
    ):
        if importlib.util.find_spec(module):
            cases.append((f"{label} {importlib.metadata.version(package)}", build, worlds))
        else:
            print(f"{label}: not installed, so it is left out; see benchmarks/requirements.txt")

    print("| Simulator | Worlds | Steps per CPU second | Mean range m | Steps per episode |\n|---|--:|--:|--:|--:|")
    for label, build, worlds in cases:
        rate, mean_range, length = alone(measure, build, worlds, options.seconds)
        print(f"| {label} | {worlds:,} | {float(f'{rate:.3g}'):,.0f} | {mean_range:.2f} | {length:.0f} |", flush=True)


if __name__ == "__main__":
    main()
